"""Gets the standard library into the snapshot. At run time there is no folder to import it from."""

import atexit
import contextlib
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Iterable
from typing import Any

from . import (
    _files,
    _gaps,
    _http,
    _imports,
    _loop,
    _open_files,
    _pools,
    _processes,
    _strftime,
    _threads,
    _zones,
)

# These act when they are imported, or are only for a desktop or for Python's own tests.
_SKIPPED = {
    "antigravity",
    "this",
    "idlelib",
    "turtle",
    "turtledemo",
    "tkinter",
    "ensurepip",
    "venv",
    "pydoc_data",
    "test",
    "tests",
    "__main__",
    "__phello__",
    "__hello__",
    "_pyrepl",
}
# A script's sibling can take a module's place in `sys.modules`.
_own: dict[str, Any] = {}
_first_handlers: list[Any] = []


def preload(names: Iterable[str]) -> None:
    """Import each of these that can be imported, with its submodules."""
    for name in names:
        if name.rpartition(".")[2] in _SKIPPED:
            continue
        with contextlib.suppress(Exception, SystemExit), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            folders = getattr(importlib.import_module(name), "__path__", [])
            preload(found.name for found in pkgutil.iter_modules(folders, f"{name}."))


def prepare() -> None:
    """Call this first, while the snapshot is being made."""
    for part in (_files, _open_files, _http, _zones, _strftime, _gaps, _threads, _processes, _loop, _pools):
        part.install()
    _imports.install()
    preload(sorted(sys.stdlib_module_names))
    for name in ("logging", "multiprocessing.process", "multiprocessing.util"):
        _own[name] = sys.modules[name]
    _first_handlers.extend(_own["logging"]._handlerList)
    atexit.unregister(_own["logging"].shutdown)
    atexit.unregister(_own["multiprocessing.util"]._exit_function)


def finish() -> None:
    """What the standard library has `atexit` do, where a program has left it anything to do."""
    util = _own["multiprocessing.util"]
    if _own["logging"]._handlerList != _first_handlers:
        atexit.register(_own["logging"].shutdown)
    if util._finalizer_registry or _own["multiprocessing.process"]._children:
        atexit.register(util._exit_function)
    atexit._run_exitfuncs()
