"""The entry of a built project, whose `main.py` has the `run` function."""

import importlib
import pathlib
import pkgutil
import sys
from typing import Any

import wit_world.imports

from subharness import _entry, _imports, _snapshot, _stdlib

_stdlib.prepare()
_stdlib.preload([wit_world.imports.__name__])
_main = importlib.import_module("main")
_file = str(_main.__file__)
_folder = pathlib.Path(_file).parent

# A function may import a module of the project or of a dependency when it is too late to find it.
_packages = [path for path in sys.path if pathlib.Path(path, "subharness-dependencies").exists()]
_stdlib.preload(found.name for found in pkgutil.iter_modules([str(_folder), *_packages]))
for _source in _folder.glob("*.py"):
    _imports.remember(str(_source), _source.read_text(encoding="utf-8-sig"))
_imports.seal()
_snapshot.settle()


class Job:
    def run(self, input: str) -> Any:
        has_shell = "wit_world.imports.shell" in sys.modules
        return _entry.perform(lambda: _entry.call_run(_main, _file, input), "/", has_shell, lambda _: None)
