"""The shared runtime. A script is only data to it."""

import gc
import sys
import types
from typing import Any

import wit_world.imports

from subharness import _entry, _stdlib

_stdlib.prepare()
_stdlib.preload([wit_world.imports.__name__])
_stdlib.seal()
# A collection would touch, and so copy, every page of the snapshot.
gc.freeze()


class Script:
    def run(self, file: str, source: str, input: str) -> Any:
        def load() -> types.ModuleType:
            module = sys.modules["__script__"] = types.ModuleType("__script__")
            module.__file__ = file
            _stdlib.remember(file, source)
            exec(compile(source, file, "exec"), vars(module))
            return module

        return _entry.perform(load, file, input)
