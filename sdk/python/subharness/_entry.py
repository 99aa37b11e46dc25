"""Calls a program's `run`, and turns how it ends into an ending."""

import asyncio
import json
import os
import random
import sys
import traceback
import types
import typing
from collections.abc import Callable
from typing import Any

from . import _files, _open_files, _values
from ._host import CloserLook, Incomplete, interface

_OWN_FOLDER = os.path.dirname(__file__)


def perform(load: Callable[[], types.ModuleType], file: str, input: str) -> Any:
    """`load` gives the program's module, and `file` is its name in a traceback."""
    wit = interface("types")
    # The snapshot holds the generator's state from the day that it was built.
    random.seed()
    _files.start()
    try:
        try:
            return wit.Ending_Done(_values.dumps(_call(load(), file, json.loads(input))))
        finally:
            _open_files.close_all()
    except CloserLook as reason:
        return wit.Ending_CloserLook(_text(reason))
    except Incomplete as reason:
        return wit.Ending_Incomplete(_text(reason))
    except BaseException as error:
        return wit.Ending_CloserLook(_report(error, file))
    finally:
        sys.stdout.flush()
        sys.stderr.flush()


def _call(module: types.ModuleType, file: str, input: Any) -> Any:
    run = getattr(module, "run", None)
    if not callable(run):
        raise CloserLook(f"{file} has no function `run(input)`")
    if getattr(run, "__annotations__", None):
        hints = typing.get_type_hints(run)
        input = _values.build(next((hints[name] for name in hints if name != "return"), None), input)
    output = run(input)
    return asyncio.run(output) if isinstance(output, types.CoroutineType) else output


def _report(error: BaseException, file: str) -> str:
    """Print the traceback less the SDK's own frames, and give its gist."""
    shown = traceback.TracebackException.from_exception(error)
    is_own = ("subharness_entry.py", "<frozen importlib._bootstrap>")
    frames = [
        frame
        for frame in shown.stack
        if not frame.filename.startswith(_OWN_FOLDER) and not frame.filename.endswith(is_own)
    ]
    shown.stack = traceback.StackSummary.from_list(frames)
    sys.stderr.write("".join(shown.format()))
    lines = [frame.lineno for frame in frames if frame.filename == file]
    place = f"{file}:{lines[-1]}: " if lines else ""
    return _text(f"{place}{type(error).__name__}: {error}")


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()
