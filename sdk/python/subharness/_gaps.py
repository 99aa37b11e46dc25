"""Fills the small gaps that WASI leaves in the standard library, or makes them say what they are."""

import errno
import functools
import getpass
import hashlib
import locale
import mimetypes
import os
import platform
import posixpath
import signal
import socket
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any, NoReturn

from . import _ssl, _turns

NO_HOME = "/nonexistent"
_WAY_ON = "or run the script with --native"
_NOT_IN_WASI = {
    os: (
        "chown dup2 fork getegid geteuid getgid getlogin getloadavg getppid getuid kill killpg mkfifo nice "
        "fwalk pipe sched_getaffinity setsid statvfs wait waitpid"
    ),
    signal: "alarm pause setitimer",
    hashlib: "scrypt",
}
_OWN_CLOCKS = ("process_time", "thread_time")
_real_clock_info: Any = time.get_clock_info
_real_expanduser = posixpath.expanduser
_real_setlocale = locale.setlocale


def _pbkdf2_hmac(
    hash_name: str, password: Any, salt: Any, iterations: int, dklen: int | None = None
) -> bytes:
    """RFC 8018, which CPython has only from OpenSSL."""
    inner = hashlib.new(hash_name)
    outer = hashlib.new(hash_name)
    length = outer.digest_size if dklen is None else dklen
    if iterations < 1 or length < 1:
        raise ValueError("iteration value and key length must be greater than 0.")
    key = bytes(memoryview(password))
    if len(key) > inner.block_size:
        key = hashlib.new(hash_name, key).digest()
    key = key.ljust(inner.block_size, b"\0")
    inner.update(bytes(byte ^ 0x36 for byte in key))
    outer.update(bytes(byte ^ 0x5C for byte in key))

    derived = b""
    while len(derived) < length:
        link = bytes(memoryview(salt)) + (len(derived) // outer.digest_size + 1).to_bytes(4)
        block = 0
        for _ in range(iterations):
            for keyed in (inner, outer):
                step = keyed.copy()
                step.update(link)
                link = step.digest()
            block ^= int.from_bytes(link)
        derived += block.to_bytes(outer.digest_size)
    return derived[:length]


@functools.cache
def _first_reading() -> int:
    return time.monotonic_ns() - _turns.slept_ns()


def _process_time_ns() -> int:
    """WASI has no clock of the processor's time, so this leaves out sleeps and no other wait."""
    started = _first_reading()
    return time.monotonic_ns() - _turns.slept_ns() - started


def _clock_info(name: str) -> Any:
    return _real_clock_info("monotonic" if name in _OWN_CLOCKS else name)


def _times() -> Any:
    return os.times_result((_process_time_ns() / 1e9, 0.0, 0.0, 0.0, time.monotonic()))


def _refuse_name_lookup(*_: object, **__: object) -> NoReturn:
    """The C library aborts on the host's refusal of a lookup. That of a socket is recorded."""
    try:
        socket.socket().close()
    except OSError:
        raise socket.gaierror(
            errno.EACCES, "a script has no sockets; HTTP goes through urllib, requests, httpx or aiohttp"
        ) from None
    raise AssertionError("the host gave a socket")


def _expanduser(path: Any) -> Any:
    """Libraries look for their settings at home, and should find nothing."""
    text = os.fspath(path)
    if isinstance(text, str) and (text == "~" or text.startswith("~/")) and "HOME" not in os.environ:
        return NO_HOME + text[1:]
    return _real_expanduser(path)


def _setlocale(category: int, locale_name: Any = None) -> str:
    """The C library takes any name, and goes on as in the C locale."""
    name = locale_name if locale_name is None or isinstance(locale_name, str) else locale_name[0]
    if name and name.split(".")[0].split(";")[0] not in ("C", "POSIX"):
        raise locale.Error(f"unsupported locale setting: subharness has only C; use that, {_WAY_ON}")
    return _real_setlocale(category, locale_name)


def _no_terminal(*_: object) -> NoReturn:
    raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))


def _no_password(*_: object, **__: object) -> NoReturn:
    raise EOFError("a script has no terminal to ask for a password at; use a `secret:` entry")


def _explaining(module: Any, names: list[str]) -> Callable[[str], Any]:
    def missing(name: str) -> NoReturn:
        if name in names:
            why = f"cannot work in subharness; do without it, {_WAY_ON}"
            raise AttributeError(f"{module.__name__}.{name} {why}")
        raise AttributeError(f"module {module.__name__!r} has no attribute {name!r}", name=name, obj=module)

    return missing


def install() -> None:
    """Call this before the standard library is imported, since it keeps some of these."""
    sys.modules["ssl"] = _ssl
    vars(hashlib)["pbkdf2_hmac"] = _pbkdf2_hmac
    vars(time)["get_clock_info"] = _clock_info
    for name in _OWN_CLOCKS:
        setattr(time, f"{name}_ns", staticmethod(_process_time_ns))
        setattr(time, name, staticmethod(lambda: _process_time_ns() / 1e9))
    vars(os).update(times=_times, get_terminal_size=_no_terminal)
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex", "gethostbyaddr", "getnameinfo"):
        setattr(socket, name, _refuse_name_lookup)
    # urllib3 would try a socket to find out.
    vars(socket).update(has_ipv6=False, getfqdn=lambda name="": name or socket.gethostname())
    vars(posixpath)["expanduser"] = _expanduser
    vars(locale)["setlocale"] = _setlocale
    vars(getpass)["getpass"] = _no_password
    # These would read the interpreter's file, or run a command, to describe it.
    vars(platform).update(libc_ver=lambda *_, **__: ("", ""), _syscmd_file=lambda _, default="": default)
    vars(platform)["_Processor"].from_subprocess = staticmethod(str)
    mimetypes.knownfiles.clear()
    # It would run commands to find a network card, and does as well with a random number.
    vars(uuid)["_GETTERS"] = []
    for module, names in _NOT_IN_WASI.items():
        vars(module)["__getattr__"] = _explaining(module, names.split())
