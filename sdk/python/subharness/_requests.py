"""Whole HTTP requests through the host: one at a time, or several under way together."""

import errno
import http.client
import math
import socket
import urllib.error
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ._host import CallError, call, error_of, interface

# The host frames each message itself.
_FRAMING = {"host", "connection", "keep-alive", "content-length", "transfer-encoding"}
_MOST_AT_ONCE = 100
_LONGEST_TIMEOUT_MS = 2**32 - 1


class TimedOut(urllib.error.URLError, TimeoutError):
    """Each client library looks for one of these two."""


class CutShort(http.client.IncompleteRead, ConnectionError):
    """The connection ended in the middle of the body."""

    def __init__(self, text: str) -> None:
        super().__init__(b"")
        self.args = (text,)


@dataclass
class Request:
    method: str
    url: str
    headers: Iterable[tuple[str, str]]
    body: bytes
    timeout: object = None

    def arguments(self) -> tuple[object, ...]:
        headers = [(name, value) for name, value in self.headers if name.lower() not in _FRAMING]
        return self.method, self.url, headers, self.body, _milliseconds(self.timeout)


Deliver = Callable[[Any], None]
"""Is given the response, or an exception."""

_under_way: dict[int, Deliver] = {}
_queued: deque[tuple[Request, Deliver]] = deque()


def _milliseconds(seconds: object) -> int | None:
    if not isinstance(seconds, int | float):
        return None
    return math.ceil(min(seconds * 1000, _LONGEST_TIMEOUT_MS))


def _as_network_error(why: CallError) -> OSError:
    """Scripts and clients tell these apart by their types."""
    text = str(why)
    if text.endswith("timed out"):
        return TimedOut(why)
    if "Connection refused" in text:
        return urllib.error.URLError(ConnectionRefusedError(errno.ECONNREFUSED, "Connection refused"))
    if text.startswith("cannot find "):
        return urllib.error.URLError(socket.gaierror(errno.ENOENT, text))
    if text.endswith("connection closed before message completed"):
        return http.client.RemoteDisconnected("Remote end closed connection without response")
    if "error reading a body" in text:
        return CutShort(text)
    return urllib.error.URLError(why)


def send(request: Request) -> Any:
    try:
        return call("web", "send", *request.arguments())
    except CallError as why:
        raise _as_network_error(why) from None


def start(request: Request, deliver: Deliver) -> None:
    if len(_under_way) == _MOST_AT_ONCE:
        _queued.append((request, deliver))
        return
    try:
        _under_way[call("web", "start", *request.arguments())] = deliver
    except CallError as why:
        deliver(_as_network_error(why))


def are_under_way() -> bool:
    return bool(_under_way)


def deliver_one(timeout: float | None) -> None:
    arrival = interface("web").wait(_milliseconds(timeout))
    if arrival is None:
        return
    number, result = arrival
    deliver = _under_way.pop(number)
    is_response = isinstance(result.value, interface("web").Response)
    deliver(result.value if is_response else _as_network_error(error_of(result.value)))
    while _queued and len(_under_way) < _MOST_AT_ONCE:
        start(*_queued.popleft())
