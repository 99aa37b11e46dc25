"""The SDK for subharness programs. A program is a `run(input)` function that returns its output.

Files, `os.environ` and `urllib.request` work as usual, inside the whitelist. Each module here
needs its own entry, and raises `Denied` without it.
"""

from . import memory, model, programs, review, shell, sql, tests, tools, verdicts
from ._host import CallError, CloserLook, Denied, Failed, Incomplete
from ._host import call as _call

__all__ = [
    "CallError", "CloserLook", "Denied", "Failed", "Incomplete", "ask", "memory", "model",
    "programs", "review", "shell", "sql", "tests", "tools", "verdicts",
]


def ask(question: str, default: str | None = None) -> str:
    """Ask the person. With nobody there it gives the default, and without one the run ends."""
    return str(_call("ask", "ask", question, default))
