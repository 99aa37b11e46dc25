"""Tells the host what pytest collected and how each test really ended."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from subharness_events import note


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None, Any, None]:
    """Note every test before anything can drop one, less those that options leave out."""
    before = list(items)
    yield
    option = config.option
    is_selected = option.markexpr or option.keyword or option.deselect
    for item in items if is_selected else before:
        note("collected", item.nodeid)


def pytest_collectreport(report: pytest.CollectReport) -> None:
    if report.failed:
        note("broken", report.nodeid, report.longreprtext)
    elif report.skipped:
        note("skipped", report.nodeid)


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
        note("failed", item.nodeid, report.longreprtext or str(raised))
    elif skipped or expected or report.skipped:
        note("skipped", item.nodeid)
    elif call.when == "call":
        note("passed", item.nodeid)


def pytest_sessionfinish() -> None:
    note("finished")
