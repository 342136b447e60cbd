"""What each layer of the simulator is worth, on more buildings and climates than `effects` has."""

from collections.abc import Iterator
from pathlib import Path

from . import effects
from .energyplus import Site
from .harness import Product, Row

SITES = (
    (Site("SmallOffice", "Chicago", "2023-06-01", 68), "cooling"),
    (Site("SmallOffice", "Chicago", "2023-01-01", 68), "heating"),
    (Site("SmallOffice", "Fresno", "2023-05-01", 68, 5), "cooling"),
    (Site("SmallOffice", "Sterling", "2023-10-20", 68, 6), "heating"),
    (Site("MediumOffice", "Tampa", "2023-05-01", 68, 1), "cooling"),
    (Site("MediumOffice", "Golden", "2023-01-01", 68, 2), "heating"),
    (Site("StripMall", "Phoenix", "2023-04-01", 68, 3), "cooling"),
    (Site("Stand-aloneRetail", "Newark", "2023-10-15", 68, 4), "heating"),
)
# The value of `learn --layers`, and what that leaves of the simulator.
FEWER_LAYERS = {"1": "linear", "1+3": "no messages"}


class WithLayers(Product):
    """The product, learning only some layers."""

    def __init__(self, product: Product, layers: str) -> None:
        super().__init__(product.binary, product.folder)
        self.layers = layers

    def learn(self, history: Path, *flags: object) -> Path:
        return super().learn(history, "--layers", self.layers, *flags)


def card(product: Product, _data: Path) -> Iterator[Row]:
    for site, side in SITES:
        others = {
            name: list(effects.building(WithLayers(product, layers), site, side))
            for layers, name in FEWER_LAYERS.items()
        }
        for at, row in enumerate(effects.building(product, site, side)):
            row.name = f"{site.weather} {row.name}"
            row.note = ", ".join(f"{name} {rows[at].value:.3f}" for name, rows in others.items())
            yield row
