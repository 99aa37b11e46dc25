"""Where a script's imports come from: its siblings and its packages, and never the workspace."""

import importlib.machinery
import importlib.metadata
import importlib.util
import linecache
import os
import struct
import sys
import traceback
import types
from collections.abc import Iterator, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

from . import _clients, _kept_source, _steps

PACKAGES = "/.subharness-packages"
SITE = f"{PACKAGES}/site"
_CANNOT_WORK = {
    "ctypes": "a program cannot load native code",
    "mmap": "WebAssembly cannot map files",
    "bz2": "it is not built in, but zlib, gzip and zipfile are",
    "lzma": "it is not built in, but zlib, gzip and zipfile are",
    "zstd": "it is not built in, but zlib, gzip and zipfile are",
}
_real_lines_of = linecache.updatecache
_missed_native: dict[str, str] = {}
"""The package of each native module that something tried to import."""


class NotInWebAssembly(ModuleNotFoundError):
    """For a module of the standard library."""


def _cache_lines(file: str, source: str) -> list[str]:
    lines = [f"{line}\n" for line in source.removesuffix("\n").split("\n")]
    linecache.cache[file] = (len(source), None, lines, file)
    return lines


def remember(file: str, source: str) -> None:
    """Let a traceback show the lines of this file, and a thread be put down in it."""
    _cache_lines(file, source)
    _steps.own_files.add(file)


def _forget(top: str) -> None:
    for name in [name for name in sys.modules if name.partition(".")[0] == top]:
        del sys.modules[name]


def _not_there(name: str) -> NotInWebAssembly:
    why = _CANNOT_WORK.get(name.lstrip("_"), "it needs what WebAssembly does not have")
    return NotInWebAssembly(f"{name} cannot work in subharness: {why}; --native has it", name=name)


class _Unusable(types.ModuleType):
    """Packages import `bz2` and `lzma` for a kind of file that most scripts never give them."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def refuse(*_: object, **__: object) -> None:
            raise _not_there(self.__name__)

        return type(name, (Exception,), {"__init__": refuse})


def _lend_ctypes_to_sympy(spec: Any) -> None:
    """It asks `ctypes` for the size of a C long as it is imported, and for nothing else."""
    execute = spec.loader.exec_module

    def execute_with_ctypes(module: types.ModuleType) -> None:
        stand_in: Any = types.SimpleNamespace(c_long="l", sizeof=struct.calcsize)
        sys.modules["ctypes"] = stand_in
        try:
            execute(module)
        finally:
            del sys.modules["ctypes"]

    spec.loader.exec_module = execute_with_ctypes


class _SiblingLoader(importlib.machinery.SourceFileLoader):
    """Its code comes from the program. Any data beside it is read from the workspace."""

    def __init__(self, name: str, path: str, shown: str, source: str) -> None:
        super().__init__(name, path)
        self._shown = shown
        self._source = source

    def get_source(self, fullname: str) -> str:
        return self._source

    def get_code(self, fullname: str) -> types.CodeType:
        remember(self._shown, self._source)
        return compile(self._source, self._shown, "exec", dont_inherit=True)


class Siblings:
    def __init__(self, workspace: str, folder: str, siblings: list[Any]) -> None:
        self._workspace = workspace
        self._folder = folder
        self._siblings = {sibling.module: sibling for sibling in siblings}

    def _paths(self, file: str) -> tuple[str, str]:
        """As a traceback shows it, and absolute."""
        shown = os.path.normpath(os.path.join(self._folder, file))
        return shown, os.path.join(self._workspace, shown)

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if sibling := self._siblings.get(name):
            shown, path = self._paths(sibling.file)
            loader = _SiblingLoader(name, path, shown, sibling.source)
            return importlib.util.spec_from_file_location(name, path, loader=loader)
        inside = next((one for module, one in self._siblings.items() if module.startswith(f"{name}.")), None)
        # A plain folder gives way to a package of its name.
        if inside is None or ("." not in name and Packages().find_spec(name)):
            return None
        path = self._paths(inside.file.removesuffix("/__init__.py"))[1]
        for _level in range(inside.module.count(".") - name.count(".")):
            path = os.path.dirname(path)
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [path]
        return spec

    def take_precedence(self) -> None:
        """The whole standard library is imported already, also what a sibling would hide."""
        for top in {module.partition(".")[0] for module in self._siblings} & sys.modules.keys():
            _forget(top)
        finders: Any = sys.meta_path
        finders.insert(0, self)


class Packages:
    """With `folders`, it finds only in those. A project's are wherever its build has them."""

    folders: list[str] | None = None

    def _own(self, path: Sequence[str] | None) -> list[str]:
        if self.folders is None:
            return list(path or sys.path)
        return self.folders if path is None else [one for one in path if one.startswith(SITE)]

    def find_spec(self, name: str, path: Sequence[str] | None = None, *_: object) -> Any:
        spec = PathFinder.find_spec(name, self._own(path))
        if spec is None or spec.origin is None:
            for folder in self._own(path):
                _note_native(name, f"{folder}/{name.rpartition('.')[2]}.native")
        if spec and name == "sympy.external.gmpy":
            _lend_ctypes_to_sympy(spec)
        return None if name in _missed_native else _clients.adapting(spec)

    def find_distributions(self, context: Any = None) -> Iterator[Any]:
        wanted = importlib.metadata.DistributionFinder.Context(
            name=getattr(context, "name", None), path=self._own(None)
        )
        return iter(importlib.metadata.MetadataPathFinder.find_distributions(wanted))


def _note_native(module: str, mark: str) -> None:
    """The host leaves such a mark where it leaves a native module out."""
    if os.path.isfile(mark):
        with open(mark) as file:
            _missed_native[module] = file.read()


class Missing:
    """Says plainly why a module is not there."""

    def find_spec(self, name: str, *_: object) -> None:
        # To ask whether a module is there is no error.
        if sys._getframe(2).f_code.co_name != "_find_and_load_unlocked":
            return
        start = f"No module named {name!r}"
        top = name.partition(".")[0]
        if name in _missed_native:
            raise ModuleNotFoundError(f"{start}: it is native code", name=name)
        if top != name:
            return
        if top in sys.stdlib_module_names:
            raise _not_there(name)
        raise ModuleNotFoundError(
            f"{start}: declare its package, or have the module beside the script and name it in an import",
            name=name,
        )


def native_package_behind(error: BaseException) -> str | None:
    """The package whose native code this error is for want of."""
    if not isinstance(error, ImportError):
        return None
    if isinstance(error, NotInWebAssembly) and error.name == "ctypes":
        files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
        inside = [file.removeprefix(f"{SITE}/") for file in files if file.startswith(SITE)]
        return inside[-1].partition("/")[0].removesuffix(".py") if inside else None
    submodule = f"{error.name}.{getattr(error, 'name_from', '')}"
    return _missed_native.get(error.name or "") or _missed_native.get(submodule)


def install() -> None:
    """Call this first, while the snapshot is being made."""
    finders: Any = sys.meta_path
    finders[finders.index(PathFinder)] = Packages()


def _lines_of(file: str, *_: object) -> list[str]:
    if file.startswith(SITE):
        return _real_lines_of(file)
    source = _kept_source.source_of(file)
    return _cache_lines(file, source) if source else []


def _find_no_source(event: str, arguments: tuple[object, ...]) -> None:
    """On a syntax error the parser opens the file that it names, which would show as a denial."""
    if event == "open" and arguments[1:] == ("rb", 0):
        raise FileNotFoundError


def _show_unraisable(ignored: Any) -> None:
    """CPython's own hook opens each file of the traceback."""
    print(ignored.err_msg or f"Exception ignored in: {ignored.object!r}", file=sys.stderr)
    traceback.print_exception(ignored.exc_type, ignored.exc_value, ignored.exc_traceback)


def seal() -> None:
    """Call this last. Nothing is imported from the workspace, or looked for there by a traceback."""
    Packages.folders = []
    finders: Any = sys.meta_path
    _kept_source.keep()
    finders.insert(-1, _kept_source.Finder())
    finders.append(Missing())
    lines: Any = linecache
    lines.updatecache = _lines_of
    lines.checkcache = lambda *_, **__: None
    sys.addaudithook(_find_no_source)
    sys.unraisablehook = _show_unraisable
    sys.dont_write_bytecode = True
    machinery: Any = sys.modules["importlib._bootstrap_external"]
    machinery.cache_from_source = _bytecode_path


def _bytecode_path(path: str, *more: Any, **options: Any) -> str:
    """With `sys.pycache_prefix` set, CPython's own fails on a file that lies directly in `/`."""
    if os.path.dirname(os.path.abspath(path)) == "/":
        path = f"/./{os.path.basename(path)}"
    return importlib.util.cache_from_source(path, *more, **options)


def start(setting: Any) -> None:
    folder = os.path.normpath(os.path.join(setting.workspace, setting.folder))
    sys.path[:] = [folder]
    importers: Any = sys.path_importer_cache
    importers[folder] = None
    if setting.has_packages:
        Packages.folders = [SITE]
        sys.path.append(SITE)
        sys.pycache_prefix = f"{PACKAGES}/bytecode"
        sys.modules.update(bz2=_Unusable("bz2"), lzma=_Unusable("lzma"))
        # The snapshot's own has lost its files.
        if Packages().find_spec("tzdata"):
            _forget("tzdata")
    if setting.siblings:
        Siblings(setting.workspace, setting.folder, setting.siblings).take_precedence()
