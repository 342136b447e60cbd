"""Usage: score DATA [CARD...]. Set GEMELO to the binary (default: target/release/gemelo)."""

from . import (
    ahead,
    alarms,
    dead,
    decisions,
    effects,
    faults,
    fill,
    findings,
    forecast,
    habits,
    ordinary,
    reading,
    simulator,
    speed,
    whatif,
)
from .harness import main

MODULES = (
    reading,
    ordinary,
    fill,
    dead,
    forecast,
    ahead,
    whatif,
    effects,
    simulator,
    faults,
    alarms,
    decisions,
    findings,
    habits,
    speed,
)
CARDS = {module.__name__.rpartition(".")[2]: module.card for module in MODULES}

if __name__ == "__main__":
    main(CARDS)
