"""The round trip: does a SQL statement answer the question? Needs the entry `model`."""

from dataclasses import dataclass

from ._host import call, interface
from .sql import Table


@dataclass(frozen=True)
class RoundTrip:
    restatement: str | None
    agrees: bool | None
    reason: str
    diverged: bool


def check(question: str, statement: str, result: Table) -> RoundTrip:
    """The model sees the table's shape, and none of its values."""
    shape = interface("review").Shape(len(result.rows), result.columns)
    return RoundTrip(**vars(call("review", "check", question, statement, shape)))
