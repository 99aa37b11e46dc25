"""Read-only queries on a SQLite file. Needs the entry `sql:PATH`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._host import call


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Any]]


def query(database: str, statement: str, parameters: Sequence[object] = ()) -> Table:
    """Run one statement, with a value for each `?`."""
    table = call("sql", "query", database, statement, json.dumps(list(parameters)))
    return Table(table.columns, json.loads(table.rows))
