"""Between JSON and the types that a `run` function names."""

import dataclasses
import datetime
import decimal
import enum
import json
import os
import types
import typing
from typing import Any

# A native script may run on the Python 3.9 that macOS has.
_UNIONS = (typing.Union, getattr(types, "UnionType", typing.Union))


def build(kind: Any, value: Any) -> Any:
    """Make the dataclasses that a type names. The manifest's schema has checked the rest."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        hints = typing.get_type_hints(kind)
        return kind(**{key: build(hints[key], part) for key, part in value.items() if key in hints})
    if origin is list and isinstance(value, list):
        return [build(parts[0], item) for item in value]
    if origin is dict and isinstance(value, dict):
        return {key: build(parts[1], item) for key, item in value.items()}
    if origin in _UNIONS and parts[1:] == (type(None),):
        return build(parts[0], value)
    return value


def _plain(value: object) -> object:
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (decimal.Decimal, os.PathLike)):
        return str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    raise TypeError(f"a {type(value).__name__} cannot be written as JSON")


def dumps(value: object) -> str:
    return json.dumps(value, default=_plain, allow_nan=False)
