"""Runs a DCT codelet under a gemelo node: python3 -c THIS NODE_FOLDER SCRIPT, or PROGRAM ARGUMENT... for its Redis.

The script runs as it is. Around it, DCT's library is made to accept node folders of all its versions, to keep
memory files whole, and to tell the node after each step that the codelet is alive.
"""

import fcntl
import functools
import json
import os
import runpy
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(sys.argv[1])
SCRIPT = Path(sys.argv[2])
MOUNT = "/home/node"
NODE = os.dup(0)


def end_with_the_node() -> None:
    """The node's end of the line closes even if it is killed."""
    try:
        os.read(NODE, 1)
    finally:
        os.killpg(0, signal.SIGKILL)


def here(folder: str) -> Path:
    path = Path(folder)
    return ROOT / (path.relative_to(MOUNT) if path.is_relative_to(MOUNT) else path)


def load(path: Path) -> Any:
    """Other writers rewrite a file in place, so one that does not parse is read again."""
    for attempt in range(20):
        try:
            return json.loads(path.read_text(encoding="utf-8"))
        except ValueError:
            time.sleep(attempt / 1000)
    return json.loads(path.read_text(encoding="utf-8"))


def get_local_memory(path: str, memory_name: str) -> Any:
    return load(here(path) / f"{memory_name}.json")


def set_local_memory(path: str, memory_name: str, field: str, value: Any) -> int:
    folder = here(path)
    lock = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft = folder / ".gemelo-draft"
        draft.write_text(json.dumps(get_local_memory(path, memory_name) | {field: value}), encoding="utf-8")
        draft.replace(folder / f"{memory_name}.json")
    finally:
        os.close(lock)
    return 0


def read_all_field(codelet: Any) -> Any:
    """DCT's loop calls this after every step."""
    os.write(NODE, b".")
    fields = load(here(str(codelet.root_codelet_dir)) / "fields.json")
    return fields | {key: fields[key].lower() == "true" for key in ("enable", "lock") if isinstance(fields.get(key), str)}


def taking_any_path(call: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(call)
    def wrapped(root_codelet_dir: object, *args: Any, **named: Any) -> Any:
        return call(str(here(str(root_codelet_dir))), *args, **named)

    return wrapped


def mend_dct() -> None:
    try:
        import dct
        from dct import api, codelets
    except ImportError:
        return
    by_folder = [name for name in dir(api) if "_memory_objects" in name or name == "add_memory_to_group"]
    mended = {name: taking_any_path(getattr(api, name)) for name in by_folder}
    for name, call in (mended | {"get_local_memory": get_local_memory, "set_local_memory": set_local_memory}).items():
        setattr(api, name, call)
        setattr(dct, name, call)
    codelets.PythonCodelet.read_all_field = read_all_field


threading.Thread(target=end_with_the_node, daemon=True).start()
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
if SCRIPT.suffix != ".py":
    # The node's request to end reaches the program too, which may need a moment to save.
    signal.signal(signal.SIGTERM, lambda *_: None)
    sys.exit(subprocess.call(sys.argv[2:]))
os.environ["ROOT_NODE_DIR"] = str(ROOT)
sys.argv, sys.path[0] = [str(SCRIPT)], str(SCRIPT.parent)
mend_dct()
runpy.run_path(str(SCRIPT), run_name="__main__")
