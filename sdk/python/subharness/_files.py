"""Gives `os` the permission bits that WASI lacks, and `tempfile` the guest's scratch folder."""

import contextlib
import errno
import functools
import operator
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from ._gaps import NO_HOME
from ._host import interface

SCRATCH = "/.subharness-scratch"
# Libraries look in these unasked, and do without. A denial for each would only be noise.
_SYSTEM_PLACES = (
    f"{NO_HOME}/", "/etc/localtime/", "/etc/zoneinfo/", "/usr/lib/zoneinfo/", "/usr/share/lib/zoneinfo/",
    "/usr/share/zoneinfo/",
)
# A tuple is made once, where a union would be at each call.
PATHS = (str, os.PathLike)
_real: dict[str, Callable[..., Any]] = {}


class _Run:
    # `None` while the snapshot is being made, when the host cannot be called.
    modes: Any = None
    umask: int = 0o022
    absent: tuple[str, ...] = ()


def _with_mode(found: os.stat_result) -> os.stat_result:
    """Adds the bits to what the latest call to the host found."""
    # The standard streams are no files of the host's.
    if _Run.modes is None or stat.S_IFMT(found.st_mode) not in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
        return found
    parts: Any = found.__reduce__()
    fields, named = parts[1]
    mode = stat.S_IFMT(found.st_mode) | _Run.modes.last_seen()
    whole: Any = os.stat_result
    result: os.stat_result = whole((mode, *fields[1:]), named)
    return result


def check_is_there(path: Any) -> None:
    if isinstance(path, PATHS) and f"{path}/".startswith(_Run.absent):
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))


def _stat(path: Any, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> os.stat_result:
    check_is_there(path)
    if follow_symlinks and dir_fd is None and not isinstance(path, int):
        return _stat_of_target(path)
    return _with_mode(_real["stat"](path, dir_fd=dir_fd, follow_symlinks=follow_symlinks))


def _stat_of_target(path: Any) -> os.stat_result:
    """WASI's libc gives a link's own inode for its target, so `samefile` would miss it."""
    found = _real["lstat"](path)
    if stat.S_ISLNK(found.st_mode):
        _real["stat"](path)  # It raises for a link that leads nowhere.
        found = _real["stat"](os.path.realpath(path))
    return _with_mode(found)


def _lstat(path: Any, *, dir_fd: int | None = None) -> os.stat_result:
    check_is_there(path)
    return _with_mode(_real["lstat"](path, dir_fd=dir_fd))


def _fstat(fd: int) -> os.stat_result:
    return _with_mode(_real["fstat"](fd))


@functools.lru_cache(maxsize=1024)
def _stat_of_entry(entry: os.DirEntry[Any], *, follow_symlinks: bool = True) -> os.stat_result:
    # An entry that was listed through a descriptor has no path to ask about.
    if entry.path == entry.name:
        return _with_mode(_real["entry_stat"](entry, follow_symlinks=follow_symlinks))
    return _stat(entry.path, follow_symlinks=follow_symlinks)


def _chmod(path: Any, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    mode = operator.index(mode)
    found = _real["stat"](path, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
    if _Run.modes is None:
        return
    if stat.S_ISLNK(found.st_mode):
        raise NotImplementedError("chmod: follow_symlinks unavailable on this platform")
    if not stat.S_ISREG(found.st_mode) and not stat.S_ISDIR(found.st_mode):
        raise OSError(errno.EPERM, os.strerror(errno.EPERM), path)
    try:
        _Run.modes.set_last_seen(mode & 0o777)
    except sys.modules["componentize_py_types"].Err as error:
        number = getattr(errno, error.value.code)
        raise OSError(number, os.strerror(number), path) from None


def _fchmod(fd: int, mode: int) -> None:
    _chmod(operator.index(fd), mode)


def _give_new(file: int, folder: int) -> None:
    if _Run.modes is not None:
        _Run.modes.give_new(file & 0o777 & ~_Run.umask, folder & 0o777 & ~_Run.umask)


@contextlib.contextmanager
def _making_with(mode: int) -> Iterator[None]:
    _give_new(mode, mode)
    try:
        yield
    finally:
        _give_new(0o666, 0o777)


def _open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    with _making_with(mode):
        descriptor: int = _real["open"](path, flags, mode, dir_fd=dir_fd)
    return descriptor


def _mkdir(path: Any, mode: int = 0o777, *, dir_fd: int | None = None) -> None:
    with _making_with(mode):
        _real["mkdir"](path, mode, dir_fd=dir_fd)


def _umask(mask: int) -> int:
    old = _Run.umask
    _Run.umask = mask & 0o777
    _give_new(0o666, 0o777)
    return old


def _access(path: Any, mode: int, *, dir_fd: int | None = None, **options: bool) -> bool:
    if not _real["access"](path, mode & ~os.X_OK, dir_fd=dir_fd, **options):
        return False
    return not mode & os.X_OK or bool(_stat(path, dir_fd=dir_fd).st_mode & 0o111)


def install() -> None:
    """Call this before the standard library is imported, since it keeps some of these."""
    own: dict[str, Callable[..., Any]] = {
        "stat": _stat, "lstat": _lstat, "fstat": _fstat, "chmod": _chmod, "fchmod": _fchmod,
        "open": _open, "mkdir": _mkdir, "umask": _umask, "access": _access,
    }
    for name, function in own.items():
        real = _real[name] = getattr(os, name, function)
        # Like the built-in that it replaces, this is not bound when a class keeps it.
        unbound = staticmethod(function)
        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            if real in supported:
                supported.add(unbound)
        setattr(os, name, unbound)
    entry: Any = os.DirEntry
    _real["entry_stat"] = entry.stat
    entry.stat = _stat_of_entry


def start(workspace: str) -> None:
    """Call this when a run begins."""
    _Run.absent = _SYSTEM_PLACES
    if workspace != "/":
        # `inspect` resolves the files that the snapshot's modules came from.
        built_in = [f"/{name}/" for name in ("python", "world", "bundled", "0", "1", "2")]
        _Run.absent += tuple(place for place in built_in if not f"{workspace}/".startswith(place))
    _Run.modes = interface("modes")
    _Run.umask = _Run.modes.umask()
    tempfile.tempdir = SCRATCH
