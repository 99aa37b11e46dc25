"""Makes `http.client`, and so `urllib.request`, send through the host. There are no sockets."""

import http.client
import io
import urllib.error
from typing import Any

from ._host import CallError, call

# The host frames each message itself.
_FRAMING = {"host", "connection", "keep-alive", "content-length", "transfer-encoding"}


class _Socket:
    """Gathers one request as `http.client` writes it, and gives back the response as bytes."""

    def __init__(self, origin: str, timeout: object) -> None:
        self._origin = origin
        self._timeout_ms = int(timeout * 1000) if isinstance(timeout, int | float) else None
        self._sent = io.BytesIO()

    def sendall(self, data: bytes) -> None:
        self._sent.write(data)

    def close(self) -> None:
        self._sent = io.BytesIO()

    def makefile(self, _mode: str) -> io.BytesIO:
        self._sent.seek(0)
        method, path, _ = self._sent.readline().decode().split(" ")
        head = http.client.parse_headers(self._sent)
        body = self._chunks() if head["transfer-encoding"] == "chunked" else self._sent.read()
        headers = [(name, value) for name, value in head.items() if name.lower() not in _FRAMING]
        try:
            got = call("web", "send", method, self._origin + path, headers, body, self._timeout_ms)
        except CallError as why:
            raise urllib.error.URLError(why) from None
        lines = [f"HTTP/1.0 {got.status} {http.client.responses.get(got.status, '')}"]
        lines += [f"{name}: {value}" for name, value in got.headers if name != "transfer-encoding"]
        return io.BytesIO("\r\n".join([*lines, "", ""]).encode() + got.body)

    def _chunks(self) -> bytes:
        body = b""
        while size := int(self._sent.readline(), 16):
            body += self._sent.read(size + 2)[:size]
        return body


def _connect(self: Any) -> None:
    scheme = "https" if isinstance(self, HTTPSConnection) else "http"
    host = f"[{self.host}]" if ":" in self.host else self.host
    self.sock = _Socket(f"{scheme}://{host}:{self.port}", self.timeout)


class HTTPSConnection(http.client.HTTPConnection):
    """The host checks certificates, so a context is taken and not used."""

    default_port = 443

    def __init__(self, *arguments: Any, context: object = None, **options: Any) -> None:
        super().__init__(*arguments, **options)


def install() -> None:
    """Call this before `urllib.request` is imported, which looks for `HTTPSConnection` once."""
    client: Any = http.client
    client.HTTPConnection.connect = _connect
    client.HTTPSConnection = HTTPSConnection
    client._create_https_context = lambda _version: None
