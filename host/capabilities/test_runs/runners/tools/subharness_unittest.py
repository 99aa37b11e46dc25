"""Tells the host what unittest's text runner collected and how each test ended.

Django's runner, and most of projects' own, are built on that one.
"""

from __future__ import annotations

import os
import re
import sys
import traceback
import unittest
from collections.abc import Callable, Iterator
from typing import Any

ENDINGS = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
FOLDER = os.getcwd()


def tests_in(suite: Any) -> Iterator[unittest.TestCase]:
    if isinstance(suite, unittest.TestCase):
        yield suite
    elif isinstance(suite, unittest.BaseTestSuite):
        for inner in suite:
            yield from tests_in(inner)


def name_of(test: Any) -> str:
    """As pytest would name it, so that a project can change its runner."""
    test = getattr(test, "test_case", test)
    module = type(test).__module__
    file = getattr(sys.modules.get(module), "__file__", None)
    name: str = test.id()
    if not file or not name.startswith(f"{module}."):
        return name
    parts = name[len(module) + 1 :].split(".", 1)
    return "::".join([os.path.relpath(file, FOLDER), *parts])


def is_a_real_test(test: Any) -> bool:
    """Others stand for a module that did not load, or for a class's set-up."""
    is_stand_in = type(test).__module__ == "unittest.loader"
    return isinstance(test, unittest.TestCase) and not is_stand_in


class Listener:
    def __init__(self, suite: Any) -> None:
        from subharness_events import note

        self.note = note
        tests = filter(is_a_real_test, tests_in(suite))
        self.names = {test.id(): name_of(test) for test in tests}
        for name in self.names.values():
            note("collected", name)

    def ended(self, event: str, test: Any, detail: Any = None) -> None:
        output = ""
        if isinstance(detail, tuple):
            output = "".join(traceback.format_exception(*detail))
        if is_a_real_test(test):
            self.note(event, name_of(test), output)
            return
        self.note("broken" if event == "failed" else event, test.id(), output)
        # Where a class's or module's set-up skips, none of its tests is started.
        group = re.fullmatch(r"setUp\w+ \((.+)\)", test.id())
        if group and event == "skipped":
            for test_id, name in self.names.items():
                if test_id.startswith(f"{group[1]}."):
                    self.note("left out", name)

    def listen_to(self, result: Any) -> None:
        for method, event in ENDINGS.items():
            setattr(result, method, self.telling(event, getattr(result, method)))
        add_subtest = result.addSubTest

        def subtest_ended(test: Any, subtest: Any, error: Any) -> None:
            if error is not None:
                self.ended("failed", test, error)
            add_subtest(test, subtest, error)

        result.addSubTest = subtest_ended

    def telling(self, event: str, method: Callable[..., None]) -> Callable[..., None]:
        def tell(test: Any, *details: Any) -> None:
            self.ended(event, test, *details[:1])
            method(test, *details)

        return tell


def install(runner_class: Any) -> None:
    run = runner_class.run

    def run_and_tell(runner: Any, suite: Any) -> Any:
        is_nested = "PYTEST_CURRENT_TEST" in os.environ
        if is_nested or "SUBHARNESS_IN_UNITTEST" in os.environ:
            return run(runner, suite)
        listener = Listener(suite)
        make_result = runner._makeResult

        def make_telling_result() -> Any:
            result = make_result()
            listener.listen_to(result)
            return result

        runner._makeResult = make_telling_result
        os.environ["SUBHARNESS_IN_UNITTEST"] = "1"
        try:
            result = run(runner, suite)
        finally:
            os.environ.pop("SUBHARNESS_IN_UNITTEST", None)
        listener.note("finished")
        return result

    runner_class.run = run_and_tell
