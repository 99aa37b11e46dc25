"""The file in which one Python process tells the host of its tests."""

from __future__ import annotations

import json
import os

# A runner that a test starts has its own failures, which are not the suite's.
_IS_NESTED = (
    "PYTEST_CURRENT_TEST" in os.environ or "SUBHARNESS_IN_UNITTEST" in os.environ
)
_REPORTS = os.environ.get("SUBHARNESS_REPORTS")
# Tests patch these, and may change folder or clear the environment.
_write = os.write
_dumps = json.dumps
_file = None
if _REPORTS and not _IS_NESTED:
    _path = os.path.join(_REPORTS, f"{os.getpid()}.jsonl")
    _file = os.open(_path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def note(event: str, test: str = "", output: str = "") -> None:
    if _file is not None:
        line = _dumps({"event": event, "test": test, "output": output[-8000:]})
        _write(_file, line.encode() + b"\n")
