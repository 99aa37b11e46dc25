"""Verdicts on test runs. Needs the entry `tests`."""

from collections.abc import Iterable
from typing import Any, Literal

from ._host import call, interface


class Verdict:
    """The host's answer to "do the tests pass?"."""

    def __init__(self, issued: Any) -> None:
        case = type(issued).__name__.removeprefix("Verdict_")
        self._lent = getattr(interface("verdicts"), f"VerdictRef_{case}")(issued.value)
        self.kind: Literal["pass", "fail", "indeterminate"] = case.lower()  # type: ignore[assignment]
        self.is_pass: bool = self.kind == "pass"
        self.is_indeterminate: bool = self.kind == "indeterminate"
        self.evidence_ref: str | None = issued.value.evidence_ref() if self.is_pass else None
        self.code: str | None = None if self.is_pass else issued.value.code
        self.detail: str | None = None if self.is_pass else issued.value.detail

    def submit(self) -> None:
        """Make this the run's verdict. The host checks a pass again when the program returns."""
        call("verdicts", "submit", self._lent)


def from_run(execution: object) -> Verdict:
    """Judge one test run."""
    return Verdict(call("verdicts", "from_run", execution))


def from_checkpoint(agrees: bool | None, reason: str, execution: object) -> Verdict:
    """Judge one test run with a judge in front, who may veto. `None` is a judge with no answer."""
    wit = interface("verdicts")
    otherwise = wit.Judgement_Unavailable if agrees is None else wit.Judgement_No
    judge = wit.Judgement_Yes() if agrees else otherwise(reason)
    return Verdict(call("verdicts", "from_checkpoint", judge, execution))


def all(verdicts: Iterable[Verdict]) -> Verdict:
    """The first fail; else the first indeterminate; else the first pass."""
    return Verdict(call("verdicts", "all", [verdict._lent for verdict in verdicts]))


def same_run(a: Verdict, b: Verdict) -> bool:
    """Whether both are passes from one run."""
    return a.is_pass and b.is_pass and call("verdicts", "same_run", a._lent.value, b._lent.value)
