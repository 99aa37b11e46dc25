"""Checks a call against its binding's annotations, since the bindings abort on a wrong type."""

import dataclasses
import functools
import types
import typing
from typing import Any

_hints = functools.cache(typing.get_type_hints)


def check(function: Any, arguments: tuple[object, ...]) -> None:
    for (name, kind), value in zip(_hints(function).items(), arguments, strict=False):
        _check(name, kind, value)


def _check(name: str, kind: Any, value: Any) -> None:
    origin, parts = typing.get_origin(kind) or kind, typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        fitting = (part for part in parts if isinstance(value, typing.get_origin(part) or part))
        _check(name, next(fitting, parts[0]), value)
    elif not isinstance(value, origin):
        raise TypeError(f"{name} takes {origin.__name__}, not {type(value).__name__}")
    elif origin is str:
        value.encode()  # A lone surrogate raises here.
    elif origin is int and not 0 <= value < 2**32:
        raise ValueError(f"{name} must be from 0 to {2**32 - 1}")
    elif origin in (list, tuple):
        for item in value:
            _check(name, parts[0], item)
    elif dataclasses.is_dataclass(value):
        for field, part in _hints(origin).items():
            _check(name if field == "value" else field, part, getattr(value, field))
