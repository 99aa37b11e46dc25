"""What a native script has of the SDK: the two endings. The rest are calls out of WebAssembly."""

from typing import NoReturn


class CloserLook(Exception):
    """Raise this when the input is not the kind that the program knows."""


class Incomplete(Exception):
    """Raise this when the job cannot be finished. Nothing else is tried."""


def __getattr__(name: str) -> NoReturn:
    if name.startswith("__"):
        raise AttributeError(name)
    raise Incomplete(f"a native script has no subharness.{name}; use Python's own library, or drop `native`")
