"""Runs pip on the machine's own Python, also where that is a virtual environment with none.

The first argument is `find`, which only looks for pip, or for whom it runs: `host`, `project`,
`script`, or `native` for a script that runs on this very Python. The rest are pip's.
"""

from __future__ import annotations

import glob
import importlib
import importlib.util
import os
import resource
import runpy
import site
import sys
from typing import Any

LARGEST_DOWNLOAD = 256 << 20
GUEST = {
    "implementation_name": "cpython",
    "implementation_version": "3.14.0",
    "os_name": "posix",
    "platform_machine": "x86_64",
    "platform_python_implementation": "CPython",
    "platform_system": "Linux",
    "python_full_version": "3.14.0",
    "python_version": "3.14",
    "sys_platform": "linux",
}


def find_pip() -> bool:
    """An environment's base may have pip, or the wheel from which it fills new environments."""
    places = site.getsitepackages([sys.base_prefix])
    places += glob.glob(os.path.join(os.path.dirname(os.__file__), "ensurepip/_bundled/pip-*.whl"))
    places += glob.glob("/usr/share/python-wheels/pip-*.whl")
    for place in places:
        if importlib.util.find_spec("pip"):
            break
        sys.path.append(place)
    return importlib.util.find_spec("pip") is not None


def judge_markers_for_the_guest() -> None:
    """pip's `--python-version` chooses wheels, and leaves their markers to the Python it runs on."""
    markers: Any = importlib.import_module("pip._vendor.packaging.markers")
    own = markers.default_environment()
    markers.default_environment = lambda: {**own, **GUEST}


def follow_no_url() -> None:
    """pip would fetch a dependency that a wheel names by its URL, and run its build script."""
    requirements: Any = importlib.import_module("pip._vendor.packaging.requirements")
    read = requirements.Requirement.__init__

    def read_without_url(self: Any, text: str) -> None:
        read(self, text)
        if self.url:
            self.url = None
            self.specifier = requirements.SpecifierSet("===0+named.by.a.url")

    requirements.Requirement.__init__ = read_without_url


def main() -> None:
    purpose = sys.argv.pop(1)
    if not find_pip():
        sys.exit("there is no pip")
    if purpose == "find":
        return
    if purpose != "host":
        _, hard = resource.getrlimit(resource.RLIMIT_FSIZE)
        if hard == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_FSIZE, (LARGEST_DOWNLOAD, hard))
    if purpose in ("project", "script"):
        judge_markers_for_the_guest()
    if purpose in ("script", "native"):
        follow_no_url()
    runpy.run_module("pip", run_name="__main__", alter_sys=True)


main()
