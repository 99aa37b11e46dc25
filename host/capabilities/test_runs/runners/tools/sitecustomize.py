"""Loaded by every Python process of a test command.

It has the workspace's packages imported from the workspace, though a copy is
installed, and notes which files were loaded.
"""

from __future__ import annotations

import atexit
import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

# Importing `typing` would slow every process.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Names that installed packages share with projects by accident.
NOT_PACKAGES = ("test", "tests", "docs", "examples", "scripts", "tools", "utils")
REPORTS = os.environ.get("SUBHARNESS_REPORTS")
WORKSPACE = os.environ.get("SUBHARNESS_WORKSPACE")
# The folders of the workspace that hold its packages.
SOURCES = os.environ.get("SUBHARNESS_PYTHON_SOURCES", "").splitlines()


def is_installed(path: str) -> bool:
    return "/site-packages/" in path or "/dist-packages/" in path


def is_a_copy(path: str) -> bool:
    if is_installed(path):
        return True
    is_standard = path.startswith(os.path.dirname(os.__file__))
    return not is_standard and not path.startswith(f"{WORKSPACE}/")


def usual_spec(name: str, path: list[str] | None) -> ModuleSpec | None:
    for finder in sys.meta_path:
        if not isinstance(finder, OwnPackages) and hasattr(finder, "find_spec"):
            spec = finder.find_spec(name, path)
            if spec is not None:
                return spec
    return None


def own_spec(name: str) -> ModuleSpec | None:
    for source in SOURCES:
        # In a package called `src`, `redis.py` is not the top-level `redis`.
        last_name = os.path.basename(source)
        if last_name in ("src", "lib") and last_name in sys.modules:
            continue
        folder = os.path.join(source, *name.split(".")[:-1])
        spec = PathFinder.find_spec(name, [folder])
        if spec is not None and spec.origin is not None:
            return spec
    return None


class OwnPackages:
    def find_spec(
        self, name: str, path: Any = None, target: object = None
    ) -> ModuleSpec | None:
        # A package's modules come from its own folder, but a namespace has several.
        if isinstance(path, list) or name.partition(".")[0] in NOT_PACKAGES:
            return None
        own = own_spec(name)
        if own is None:
            return None
        usual = usual_spec(name, path)
        if usual is not None and usual.has_location and is_a_copy(str(usual.origin)):
            return own
        return None


def note_loaded_files() -> None:
    lines = []
    for module in list(sys.modules.values()):
        # Asking a lazy module for an attribute would load it.
        try:
            file = object.__getattribute__(module, "__dict__").get("__file__")
        except AttributeError:
            continue
        if isinstance(file, str) and not is_installed(file):
            lines.append(os.fsencode(os.path.realpath(file)) + b"\n")
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
    try:
        log = os.open(f"{REPORTS}/loaded", flags, 0o600)
        os.write(log, b"".join(lines))
    except OSError:
        # A test's child may have given up its rights, or its files.
        pass


def load_the_machines_own() -> None:
    here = os.path.dirname(__file__)
    elsewhere = [folder for folder in sys.path if folder != here]
    spec = PathFinder.find_spec("sitecustomize", elsewhere)
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        spec.loader.exec_module(module_from_spec(spec))


load_the_machines_own()
if REPORTS:
    sys.meta_path.insert(0, OwnPackages())
    atexit.register(note_loaded_files)
    is_in_a_test = "SUBHARNESS_IN_UNITTEST" in os.environ
    if "SUBHARNESS_UNITTEST" in os.environ and not is_in_a_test:
        from unittest import TextTestRunner

        from subharness_unittest import install

        install(TextTestRunner)
