"""A confined shell. Needs the entry `bash`."""

from dataclasses import dataclass

from ._host import call


@dataclass(frozen=True)
class Finished:
    status: int
    stdout: str
    stderr: str
    cut: bool
    """Whether the middle of either stream was left out to fit the `response` limit."""


def run(command: str, stdin: str | None = None) -> Finished:
    """Run a command line in the workspace."""
    return Finished(**vars(call("shell", "run", command, stdin)))
