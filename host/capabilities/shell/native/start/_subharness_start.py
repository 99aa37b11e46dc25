"""Starts a native script as Python would from its file, but with the program's own text."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import linecache
import os
import site
import sys
import types
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader, SourcelessFileLoader
from typing import Any

import subharness

START = os.path.dirname(os.path.abspath(__file__))
PRIVATE = os.path.dirname(START)
PACKAGES = f"{PRIVATE}/packages"
SITE = f"{PACKAGES}/site"

with open(f"{START}/plan.json", encoding="utf-8") as plan_file:
    PLAN = json.load(plan_file)


def source_of(file: dict[str, str]) -> str:
    with open(file["own"], encoding="utf-8") as opened:
        return opened.read()


def code_of(file: dict[str, str]) -> types.CodeType:
    source = source_of(file)
    linecache.cache[file["shown"]] = (len(source), None, source.splitlines(True), file["shown"])
    return compile(source, file["shown"], "exec", dont_inherit=True)


class SiblingLoader(SourceFileLoader):
    """Its code comes from the program. Any data beside it is read from the workspace."""

    def __init__(self, file: dict[str, str]) -> None:
        super().__init__(file["module"], file["shown"])
        self._file = file

    def get_source(self, fullname: str) -> str:
        return source_of(self._file)

    def get_code(self, fullname: str) -> types.CodeType:
        return code_of(self._file)


class PackageLoader(SourceFileLoader):
    """Takes the bytecode that was made when the packages were unpacked, where there is any."""

    def get_code(self, fullname: str) -> types.CodeType | None:
        stem = os.path.splitext(self.path[len(SITE) :])[0]
        bytecode = f"{PACKAGES}/bytecode{stem}.{sys.implementation.cache_tag}.pyc"
        if not os.path.isfile(bytecode):
            return super().get_code(fullname)
        code = SourcelessFileLoader(fullname, bytecode).get_code(fullname)
        # As Python does for bytecode that has been moved.
        importlib.import_module("_imp")._fix_co_filename(code, self.path)
        return code


def find_in_packages(folder: str) -> importlib.machinery.FileFinder:
    if not f"{folder}/".startswith(f"{SITE}/") or not os.path.isdir(folder):
        raise ImportError(folder)
    native = (importlib.machinery.ExtensionFileLoader, importlib.machinery.EXTENSION_SUFFIXES)
    return importlib.machinery.FileFinder(folder, native, (PackageLoader, [".py"]))


class Siblings:
    def __init__(self) -> None:
        self.files = {file["module"]: file for file in PLAN["siblings"]}

    def find_spec(self, name: str, path: Sequence[str] | None = None, *_: object) -> ModuleSpec | None:
        if name == "multiprocessing.spawn":
            return starting_children_here(PathFinder.find_spec(name, path))
        if file := self.files.get(name):
            return importlib.util.spec_from_file_location(name, file["shown"], loader=SiblingLoader(file))
        inside = next((file for module, file in self.files.items() if module.startswith(f"{name}.")), None)
        # A plain folder gives way to a package of its name.
        if inside is None or ("." not in name and PathFinder.find_spec(name, [SITE])):
            return None
        folder = inside["shown"].removesuffix("/__init__.py")
        for _level in range(inside["module"].count(".") - name.count(".")):
            folder = os.path.dirname(folder)
        spec = ModuleSpec(name, None, is_package=True)
        spec.submodule_search_locations = [folder]
        return spec


def starting_children_here(found: ModuleSpec | None) -> ModuleSpec | None:
    """A spawned child runs its parent's `__file__` again, and that is the workspace's."""
    spec: Any = found
    execute = spec.loader.exec_module

    def execute_and_redirect(module: Any) -> None:
        execute(module)
        own = module.get_preparation_data
        main = {"init_main_from_path": f"{START}/main.py"}
        module.get_preparation_data = lambda name: {**own(name), **main}

    spec.loader.exec_module = execute_and_redirect
    return found


def set_up_imports() -> None:
    folder = os.path.dirname(PLAN["main"]["shown"])
    sys.path[:] = [folder, *(path for path in sys.path if path not in (START, folder)), START]
    importers: Any = sys.path_importer_cache
    importers[folder] = None
    siblings = Siblings()
    for name in list(sys.modules):
        if name.partition(".")[0] in siblings.files:
            del sys.modules[name]
    finders: Any = sys.meta_path
    finders.insert(0, siblings)
    for give_builtins in ("setquit", "sethelper"):
        getattr(site, give_builtins)()
    if os.path.isdir(SITE):
        os.environ["PYTHONPATH"] = SITE
    # The host's own compiler has the packages and no lock, and must run none of their code.
    if PLAN["is_locked"]:
        sys.path_hooks.insert(0, find_in_packages)
        importers.pop(SITE, None)
        site.addsitedir(SITE)


def end(kind: str, text: object) -> None:
    with open(f"{PRIVATE}/ending", "w", encoding="utf-8", errors="replace") as file:
        file.write(f"{kind}\n{text}")


def check_machine() -> None:
    locked = PLAN["machine"]
    here = importlib.machinery.EXTENSION_SUFFIXES[0]
    if locked not in (None, here):
        raise subharness.Incomplete(
            f"its packages were locked for {locked[1:-3]}, and this python3 is {here[1:-3]}; "
            "`subharness lock PROGRAM --upgrade` locks them for this one"
        )


def run_as_main(names: dict[str, Any]) -> None:
    names["__file__"] = PLAN["main"]["shown"]
    names["__loader__"] = SiblingLoader({**PLAN["main"], "module": names["__name__"]})
    exec(code_of(PLAN["main"]), names)


def call_run() -> None:
    import asyncio
    import typing

    values = importlib.import_module("_subharness_values")
    module = types.ModuleType(os.path.splitext(os.path.basename(PLAN["main"]["shown"]))[0])
    sys.modules.setdefault(module.__name__, module)
    given = json.load(sys.stdin)
    run_as_main(vars(module))
    hints = typing.get_type_hints(module.run) if getattr(module.run, "__annotations__", None) else {}
    output = module.run(values.build(next((hints[name] for name in hints if name != "return"), None), given))
    end("done", values.dumps(asyncio.run(output) if isinstance(output, types.CoroutineType) else output))


def report(error: BaseException) -> str:
    """Print the traceback less this file's frames, and give its gist."""
    import traceback

    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    # Python's own hook would read the lines from the workspace.
    show = traceback.print_exception if sys.excepthook is sys.__excepthook__ else sys.excepthook
    show(type(error), error.with_traceback(frames), frames)
    own = {file["shown"] for file in [PLAN["main"], *PLAN["siblings"]]}
    workspace = os.environ["SUBHARNESS_WORKSPACE"] + "/"
    place = ""
    for frame in traceback.extract_tb(frames):
        if frame.filename in own:
            place = f"{frame.filename.removeprefix(workspace)}:{frame.lineno}: "
    return f"{place}{type(error).__name__}: {error}"


def start(names: dict[str, Any]) -> None:
    """`names` are those of `__main__`, or of what stands for it in a spawned child."""
    set_up_imports()
    if names["__name__"] != "__main__":
        run_as_main(names)
        return

    os.chdir(os.environ["SUBHARNESS_WORKSPACE"])
    os.environ["PWD"] = os.getcwd()
    sys.argv[0] = PLAN["main"]["shown"].removeprefix(os.getcwd() + "/")
    process = os.getpid()
    try:
        check_machine()
        if PLAN["is_main"]:
            run_as_main(names)
        else:
            call_run()
    except SystemExit:
        raise
    except BaseException as error:
        if os.getpid() != process:
            raise
        if isinstance(error, subharness.Incomplete):
            end("incomplete", error)
        else:
            end("closer-look", error if isinstance(error, subharness.CloserLook) else report(error))
        sys.exit(1)
