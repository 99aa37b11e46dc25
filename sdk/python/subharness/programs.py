"""Other saved programs. Needs the entry `call:PROGRAM`."""

import json
from typing import Any

from . import _host, _values


def call(program: str, input: object = None) -> Any:
    """Run one within both ceilings, and give its output."""
    given = _values.dumps({} if input is None else input)
    return json.loads(_host.call("programs", "call", program, given))
