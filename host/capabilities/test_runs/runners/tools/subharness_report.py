"""Tells the host what pytest collected and how each test really ended."""

from __future__ import annotations

import json
import os
from collections.abc import Generator
from typing import Any

import pytest

_REPORTS = os.environ["SUBHARNESS_REPORTS"]
# Tests patch these, and may change folder or clear the environment.
_open, _write, _dumps = os.open, os.write, json.dumps
_FILE = _open(
    os.path.join(_REPORTS, f"{os.getpid()}.jsonl"),
    os.O_WRONLY | os.O_CREAT | os.O_APPEND,
    0o600,
)


def _note(event: str, test: str = "", output: str = "") -> None:
    line = _dumps({"event": event, "test": test, "output": output[-8000:]})
    _write(_FILE, line.encode() + b"\n")


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, Any, None]:
    """Note every test before anything can drop one, less those that `-m` leaves out."""
    before = list(items)
    yield
    option = config.option
    by_name = option.keyword or option.deselect or getattr(option, "lf", False)
    for item in items if option.markexpr and not by_name else before:
        _note("collected", item.nodeid)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        _note("broken", report.nodeid, report.longreprtext)
    elif report.skipped:
        _note("skipped", report.nodeid)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    """Judge by the exception as well as the report, which a conftest can rewrite."""
    report = (yield).get_result()
    raised = call.excinfo
    expected = hasattr(report, "wasxfail")
    skipped = raised is not None and raised.errisinstance(pytest.skip.Exception)
    if report.failed or (raised is not None and not skipped and not expected):
        _note("failed", item.nodeid, report.longreprtext or str(raised))
    elif skipped or expected or report.skipped:
        _note("skipped", item.nodeid)
    elif call.when == "call":
        _note("passed", item.nodeid)


def pytest_sessionfinish() -> None:
    _note("finished")
