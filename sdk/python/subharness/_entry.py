"""Runs a program, and turns how it ends into an ending."""

import asyncio
import atexit
import contextlib
import json
import os
import random
import sys
import traceback
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

from . import _files, _imports, _open_files, _processes, _stdlib, _steps, _threads, _values, _zones
from ._host import CloserLook, Incomplete, interface

_OWN_FOLDER = os.path.dirname(__file__)


def perform(
    work: Callable[[], str], workspace: str, has_shell: bool, set_status: Callable[[int], None]
) -> Any:
    """`work` gives the output as JSON. `set_status` is told if it exits instead."""
    wit = interface("types")
    # The snapshot holds the generator's state from the day that it was built.
    random.seed()
    _files.start(workspace)
    _zones.start()
    _processes.start(workspace, has_shell)
    try:
        try:
            output = work()
        except (CloserLook, Incomplete, SystemExit):
            _finish()
            raise
        except BaseException as error:
            ending = _ending_for(error)
            with contextlib.suppress(Exception):
                _finish()
            return ending
        _finish()
        return wit.Ending_Done(output)
    except SystemExit as exit:
        status, message = _status_of(exit.code)
        set_status(status)
        if status == 0:
            return wit.Ending_Done("null")
        return wit.Ending_CloserLook(_text(f"it exited with status {status}{message}"))
    except CloserLook as reason:
        return wit.Ending_CloserLook(_text(reason))
    except Incomplete as reason:
        return wit.Ending_Incomplete(_text(reason))
    except BaseException as error:
        return _ending_for(error)
    finally:
        _open_files.flush_streams()


def _finish() -> None:
    """What CPython does on its way out."""
    try:
        # Each function that is called costs a copy of some of the snapshot, so few are.
        if _threads.has_others() or atexit._ncallbacks():
            _threads.finish()
            atexit._run_exitfuncs()
        _stdlib.finish()
        _processes.finish()
    finally:
        _open_files.close_all()


def _status_of(code: object) -> tuple[int, str]:
    if code is None:
        return 0, ""
    if isinstance(code, int):
        return code % 256, ""
    print(code, file=sys.stderr)
    return 1, f": {code}"


def call_run(module: types.ModuleType, file: str, input: str) -> str:
    run = getattr(module, "run", None)
    if not callable(run):
        raise CloserLook(f"{file} has no function `run(input)`; --main runs it as a main program")
    value = json.loads(input)
    if getattr(run, "__annotations__", None):
        hints = typing.get_type_hints(run)
        value = _values.build(next((hints[name] for name in hints if name != "return"), None), value)
    output = run(value)
    return _values.dumps(asyncio.run(output) if isinstance(output, types.CoroutineType) else output)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _ending_for(error: BaseException) -> Any:
    wit = interface("types")
    for cause in _with_causes(error):
        # Every run would stop here, so it is no job for the long way.
        if isinstance(error, ImportError) and (package := _imports.native_package_behind(cause)):
            why = f"the package {package} needs native code, which WebAssembly cannot load"
            return wit.Ending_Incomplete(_text(f"{why}; run the script with --native"))
    gist = _report(error)
    for cause in _with_causes(error.__context__):
        if isinstance(cause, _imports.NotInWebAssembly):
            gist += f" ({cause})"
            break
    return wit.Ending_CloserLook(_text(gist))


def _report(error: BaseException) -> str:
    """Print the traceback less the SDK's own frames, and give its gist."""
    shown = traceback.TracebackException.from_exception(error)
    is_own = ("subharness_entry.py", "<frozen importlib._bootstrap>")
    frames = [
        frame
        for frame in shown.stack
        if not frame.filename.startswith(_OWN_FOLDER) and not frame.filename.endswith(is_own)
    ]
    shown.stack = traceback.StackSummary.from_list(frames)
    with contextlib.suppress(Exception):
        sys.stderr.write("".join(shown.format()))
    places = [f"{frame.filename}:{frame.lineno}: " for frame in frames if frame.filename in _steps.own_files]
    return f"{places[-1] if places else ''}{type(error).__name__}: {error}"


def _text(value: object) -> str:
    return str(value).encode(errors="replace").decode()
