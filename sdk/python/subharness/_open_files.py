"""Makes file objects behave as in CPython, where WASI or a run's ending would lose their bytes."""

import _io
import builtins
import contextlib
import functools
import gc
import io
import os
import sys
from typing import Any

from . import _files

_real_open = io.open
_real_read = os.read
_real_write = os.write
# The host moves no more than this at once, where Linux would move all of a file.
_PIECE = 1 << 20
_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}


class _AppendsAndReads(io.FileIO):
    """Keeps its own position, since WASI's libc answers `tell` by moving such a file to its end."""

    _position: int = 0

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET, /) -> int:
        if whence == os.SEEK_CUR:
            return self.seek(self._position + offset)
        self._position = super().seek(offset, whence)
        return self._position

    def read(self, size: int | None = -1, /) -> bytes:
        if size is None or size < 0:
            return self.readall()
        piece = os.pread(self.fileno(), size, self._position)
        self._position += len(piece)
        return piece

    def readall(self) -> bytes:
        left = os.fstat(self.fileno()).st_size - self._position
        pieces = []
        while left > 0:
            piece = self.read(left)
            if not piece:
                break
            pieces.append(piece)
            left -= len(piece)
        return b"".join(pieces)

    def readinto(self, buffer: Any, /) -> int:
        room = memoryview(buffer).cast("B")
        piece = self.read(len(room))
        room[: len(piece)] = piece
        return len(piece)

    def write(self, data: Any, /) -> int:
        written = super().write(data)
        self.seek(0, os.SEEK_END)
        return written

    def truncate(self, size: int | None = None, /) -> int:
        return super().truncate(self._position if size is None else size)


def _open(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Any = None,
) -> Any:
    if isinstance(file, _files.PATHS) and os.fspath(file) in _STREAMS:
        # The streams cannot seek, as appending would.
        stream = _STREAMS[os.fspath(file)]
        return _real_open(stream, mode.replace("a", "w"), buffering, encoding, errors, newline, False)
    _files.check_is_there(file)
    if not isinstance(mode, str) or "+" not in mode or set(mode) - {"b", "t"} != {"a", "+"}:
        return _real_open(file, mode, buffering, encoding, errors, newline, closefd, opener)
    raw = _AppendsAndReads(file if isinstance(file, int) else os.fspath(file), "a+", closefd, opener)
    raw.seek(0, os.SEEK_END)
    if "b" in mode:
        return raw if buffering == 0 else io.BufferedRandom(raw)
    text: Any = io.TextIOWrapper(io.BufferedRandom(raw), encoding, errors, newline, buffering == 1)
    text.mode = mode
    return text


def _read(fd: int, length: int, /) -> bytes:
    pieces = [_real_read(fd, length)]
    while len(pieces[-1]) == _PIECE and len(pieces) * _PIECE < length:
        pieces.append(_real_read(fd, length - len(pieces) * _PIECE))
    return b"".join(pieces)


def _write(fd: int, data: Any, /) -> int:
    written = _real_write(fd, data)
    while written >= _PIECE and (rest := memoryview(data).cast("B")[written:]):
        written += _real_write(fd, rest)
    return written


def install() -> None:
    """Call this before the standard library is imported, since it keeps `open`."""
    # Like the built-in that it replaces, this is not bound when a class keeps it.
    unbound: Any = staticmethod(functools.wraps(_real_open)(_open))
    builtins.open = unbound
    io.open = unbound
    vars(os).update(read=staticmethod(_read), write=staticmethod(_write))
    for name in ("stdout", "stderr"):
        # With no buffer under it, a text stream would drop the rest of a short write.
        bare = getattr(sys, name)
        stream = io.TextIOWrapper(io.BufferedWriter(bare.detach()), "utf-8", bare.errors, line_buffering=True)
        vars(stream)["mode"] = "w"
        vars(sys).update({name: stream, f"__{name}__": stream})


def _depth(file: _io._IOBase) -> int:
    """A file that may wrap another is closed before it."""
    if isinstance(file, _io._TextIOBase):
        return 0
    if isinstance(file, io.BufferedWriter | io.BufferedRandom):
        return 2
    if isinstance(file, _io._RawIOBase):
        return 3
    return 1


def _written_descriptor(file: Any) -> int | None:
    """`None` for a file that is only read, is closed, or is in memory."""
    try:
        descriptor: int | None = file.fileno() if file.writable() else None
    except (OSError, ValueError, AttributeError):
        return None
    return descriptor


def close_all() -> None:
    """Closes the files that a program left open for writing, as CPython does when it exits."""
    # What was made before the snapshot is frozen, so it is not among these.
    # Asking `io.IOBase` would take milliseconds, since that is an abstract class.
    files = [found for found in gc.get_objects() if issubclass(type(found), _io._IOBase)]
    # A program may have put files of its own there, and these are still to be flushed.
    left_alone = {None, 1, 2, _written_descriptor(sys.stdout), _written_descriptor(sys.stderr)}
    for file in sorted(files, key=_depth):
        descriptor = _written_descriptor(file)
        if descriptor not in left_alone:
            file.close()
        elif descriptor is not None:
            file.flush()


def flush_streams() -> None:
    """A program may have closed them, or put anything in their place."""
    for stream in (sys.stdout, sys.__stdout__, sys.stderr, sys.__stderr__):
        with contextlib.suppress(Exception):
            if stream is not None:
                stream.flush()
