"""Keeps the standard library's source in the snapshot, for whatever loads a module a second time."""

import importlib.machinery
import importlib.util
import sys
import types
import zlib
from importlib.machinery import ModuleSpec
from typing import Any

FOLDER = "/python/"
_packed: dict[str, bytes] = {}
_files: dict[str, str] = {}


def source_of(file: str) -> str | None:
    return importlib.util.decode_source(zlib.decompress(_packed[file])) if file in _packed else None


class _Loader(importlib.machinery.SourceFileLoader):
    def get_source(self, fullname: str) -> str | None:
        return source_of(self.path)

    def get_code(self, fullname: str) -> types.CodeType:
        return compile(zlib.decompress(_packed[self.path]), self.path, "exec", dont_inherit=True)


class Finder:
    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name not in _files:
            return None
        return importlib.util.spec_from_file_location(name, _files[name], loader=_Loader(name, _files[name]))


def keep() -> None:
    for module in list(sys.modules.values()):
        loader: Any = getattr(getattr(module, "__spec__", None), "loader", None)
        if type(loader) is importlib.machinery.SourceFileLoader and loader.path.startswith(FOLDER):
            _packed[loader.path] = zlib.compress(loader.get_data(loader.path))
            _files[loader.name] = loader.path
            loader.__class__ = _Loader
