"""The generated bindings, and their errors as exceptions."""

import sys
from typing import Any

from . import _arguments


class CloserLook(Exception):
    """Raise this when the input is not the kind that the program knows."""


class Incomplete(Exception):
    """Raise this when the job cannot be finished. Nothing else is tried."""


class CallError(Exception):
    """A call to the host gave no answer."""


class Denied(CallError):
    """The gate refused the call, and nothing happened."""


class Failed(CallError):
    """The call was allowed and did not work."""


def interface(name: str) -> Any:
    """A built project has bindings only for what its whitelist allows."""
    found = sys.modules.get(f"wit_world.imports.{name}")
    if found is None:
        raise Denied(f"this program was built without the whitelist entry for `{name}`")
    return found


def call(name: str, function: str, *arguments: object) -> Any:
    binding = getattr(interface(name), function)
    _arguments.check(binding, arguments)
    try:
        return binding(*arguments)
    except sys.modules["componentize_py_types"].Err as error:
        why = error.value
    raise error_of(why)


def error_of(why: Any) -> CallError:
    return (Denied if isinstance(why, interface("types").CallError_Denied) else Failed)(why.value)
