"""The shared runtime. A script is only data to it."""

import os
import sys
import types
from typing import Any, NoReturn

import wit_world.imports

from subharness import _entry, _imports, _snapshot, _stdlib, _variables
from subharness._host import interface

_real_exit = os._exit


def _exit_at_once(status: int) -> NoReturn:
    """WASI's own exit says only whether the status is 0."""
    interface("runtime").set_status(status % 256)
    _real_exit(status)


vars(os)["_exit"] = _exit_at_once
_stdlib.prepare()
_stdlib.preload([wit_world.imports.__name__])
_imports.seal()


def _execute(name: str, shown: str, file: str, source: str) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = file
    _imports.remember(shown, source)
    exec(compile(source, shown, "exec", dont_inherit=True), vars(module))
    return module


class Script:
    def run(self, file: str, source: str, input: str) -> Any:
        runtime = interface("runtime")
        setting = runtime.describe()

        def work() -> str:
            _imports.start(setting)
            if setting.tells_of_variables:
                _variables.tell_of_misses()
            if not setting.is_main:
                return _entry.call_run(_execute("__script__", file, file, source), file, input)
            os.chdir(setting.workspace)
            shown = sys.argv[0] = os.path.join(setting.folder, file)
            _execute("__main__", shown, os.path.join(setting.workspace, shown), source)
            sys.exit()

        return _entry.perform(work, setting.workspace, setting.has_shell, runtime.set_status)


_snapshot.settle()
