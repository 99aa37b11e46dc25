"""Tells the host of each variable that a script's own code misses, so that a person hears of it."""

import os
import sys
from typing import Any

from . import _steps
from ._host import interface

_told: set[str] = set()


def _is_asked_by_the_script() -> bool:
    """Libraries look for many variables, of which a script needs none."""
    frame: Any = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__") in ("os", "collections.abc"):
        frame = frame.f_back
    return frame.f_code.co_filename in _steps.own_files


class _Environ(os._Environ[str]):
    def __getitem__(self, key: str) -> str:
        try:
            return super().__getitem__(key)
        except KeyError:
            if key not in _told and key.isascii() and _is_asked_by_the_script():
                _told.add(key)
                interface("variables").get(key)
            raise


def tell_of_misses() -> None:
    os.environ.__class__ = _Environ
