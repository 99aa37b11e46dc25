"""The workspace's tests. Needs the entry `tests`."""

from collections.abc import Sequence
from dataclasses import dataclass

from . import verdicts
from ._host import call, interface


@dataclass(frozen=True)
class Failure:
    name: str
    output: str


@dataclass(frozen=True)
class Report:
    passed: int
    failed: int
    skipped: int
    failures: list[Failure]
    output: str
    execution: object
    """The host's own record, which cannot be read or made."""

    def verdict(self) -> verdicts.Verdict:
        """The host's verdict on this test run."""
        return verdicts.from_run(self.execution)


def run(*, named: Sequence[str] = (), command: str | None = None) -> Report:
    """Run the tests. Only a run of all of them can lead to a pass."""
    wit = interface("tests")
    which = wit.Selection_Named(list(named)) if named else wit.Selection_All()
    report = call("tests", "run", which if command is None else wit.Selection_Command(command))
    failures = [Failure(**vars(failure)) for failure in report.failures]
    return Report(**{**vars(report), "failures": failures})
