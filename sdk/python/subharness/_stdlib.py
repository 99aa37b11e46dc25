"""Gets the standard library into the snapshot. At run time there is no folder to import it from."""

import asyncio
import contextlib
import importlib
import importlib.resources
import io
import linecache
import pkgutil
import sys
import time
import warnings
import zoneinfo
from collections.abc import Iterable
from typing import Any

from . import _files, _http, _open_files

# These act when they are imported, or are only for a desktop or for Python's own tests.
_SKIPPED = {
    "antigravity", "this", "idlelib", "turtle", "turtledemo", "tkinter", "ensurepip", "venv",
    "pydoc_data", "test", "tests", "__main__", "__phello__", "__hello__", "_pyrepl",
}
_CANNOT_WORK = {
    "ssl": "the host makes HTTPS connections, so use urllib.request",
    "ctypes": "a program cannot load native code",
    "mmap": "WebAssembly cannot map files",
    "bz2": "it is not built in, but zlib, gzip and zipfile are",
    "lzma": "it is not built in, but zlib, gzip and zipfile are",
}


def preload(names: Iterable[str]) -> None:
    """Import each of these that can be imported, with its submodules."""
    for name in names:
        if name.rpartition(".")[2] in _SKIPPED:
            continue
        with contextlib.suppress(Exception, SystemExit), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            folders = getattr(importlib.import_module(name), "__path__", [])
            preload(found.name for found in pkgutil.iter_modules(folders, f"{name}."))


class _Missing:
    """Says plainly why a module is not there."""

    def find_spec(self, name: str, *_: object) -> None:
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            why = _CANNOT_WORK.get(top.lstrip("_"), "it needs what WebAssembly does not have")
            raise ModuleNotFoundError(f"{name} cannot work in subharness: {why}", name=name)
        raise ModuleNotFoundError(
            f"{name} is not in the standard library; a script cannot import other files or "
            "packages, and a project lists them in requirements.txt",
            name=name,
        )


class _Timers:
    def select(self, timeout: float | None) -> list[object]:
        if timeout is None:
            raise RuntimeError("every task is waiting for another")
        time.sleep(timeout)
        return []


class _Loop(asyncio.BaseEventLoop):
    """The usual loop needs a socket pair. This one has tasks and timers."""

    _selector = _Timers()

    def _process_events(self, _events: list[object]) -> None:
        pass

    def _write_to_self(self) -> None:
        pass


def _keep_time_zones() -> None:
    data = importlib.resources.files("tzdata")
    names = (data / "zones").read_text().split()
    zones = {name: (data / "zoneinfo" / name).read_bytes() for name in names}

    def load(key: str) -> io.BytesIO:
        if key not in zones:
            raise zoneinfo.ZoneInfoNotFoundError(f"No time zone found with key {key}")
        return io.BytesIO(zones[key])

    module: Any = zoneinfo
    module.reset_tzpath([])
    module._common.load_tzdata = load
    module.available_timezones = lambda: set(zones)


def prepare() -> None:
    """Call this first, while the snapshot is being made."""
    _files.install()
    _open_files.install()
    _http.install()
    preload(sorted(sys.stdlib_module_names))
    _keep_time_zones()
    events: Any = asyncio.events
    events.new_event_loop = asyncio.new_event_loop = _Loop


def _find_no_source(event: str, arguments: tuple[object, ...]) -> None:
    """On a syntax error the parser opens the file that it names, which would show as a denial."""
    if event == "open" and arguments[1:] == ("rb", 0):
        raise FileNotFoundError


def seal() -> None:
    """Call this last. Nothing is imported from the workspace, or looked for there by a traceback."""
    finders: Any = sys.meta_path
    finders[:] = [finder for finder in finders if getattr(finder, "__name__", "") != "PathFinder"]
    finders.append(_Missing())
    lines: Any = linecache
    lines.updatecache = lambda *_: []
    lines.checkcache = lambda *_: None
    sys.addaudithook(_find_no_source)


def remember(file: str, source: str) -> None:
    """Let a traceback show the lines of this file."""
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
