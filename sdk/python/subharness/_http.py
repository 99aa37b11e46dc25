"""Makes `http.client`, and so `urllib.request`, send through the host. There are no sockets."""

import http.client
import io
import urllib.error
import urllib.parse
from typing import Any

from . import _requests

NO_PROXY = "a script cannot choose a proxy, since the host makes each connection"
# The response is whole, and its connection is over.
_OF_THE_CONNECTION = {"connection", "keep-alive", "transfer-encoding"}


def origin(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def check_host(url: str, named: str | None) -> None:
    """The host names the server that it connects to, so another name would be lost."""
    if named and urllib.parse.urlsplit(f"//{named}").hostname != urllib.parse.urlsplit(url).hostname:
        raise urllib.error.URLError(f"a request to {url} cannot have the Host header {named}")


def read_request(origin: str, sent: bytes, timeout: object) -> _requests.Request | None:
    """`None` if some of it is still to be sent."""
    if b"\r\n\r\n" not in sent:
        return None
    stream = io.BytesIO(sent)
    method, path, _ = stream.readline().decode().split(" ")
    if not path.startswith("/"):
        raise urllib.error.URLError(NO_PROXY)
    head = http.client.parse_headers(stream)
    check_host(origin, head["host"])
    body = _chunks(stream) if head["transfer-encoding"] == "chunked" else stream.read()
    if body is None or len(body) < int(head["content-length"] or 0):
        return None
    return _requests.Request(method, origin + path, head.items(), body, timeout)


def _chunks(stream: io.BytesIO) -> bytes | None:
    chunks: list[bytes] = []
    while (line := stream.readline()).endswith(b"\n"):
        size = int(line, 16)
        if size == 0:
            return b"".join(chunks)
        chunks.append(stream.read(size + 2)[:size])
    return None


def write_response(response: Any) -> bytes:
    lines = [f"HTTP/1.0 {response.status} {http.client.responses.get(response.status, '')}"]
    for name, value in response.headers:
        if name not in _OF_THE_CONNECTION:
            lines.append(f"{name}: {value}")
    return "\r\n".join([*lines, "", ""]).encode() + bytes(response.body)


class _Socket:
    """Gathers one request as `http.client` writes it, and gives back the response as bytes."""

    def __init__(self, origin: str, timeout: object) -> None:
        self._origin = origin
        self._timeout = timeout
        self._sent = bytearray()

    def settimeout(self, timeout: object) -> None:
        self._timeout = timeout

    def sendall(self, data: bytes) -> None:
        self._sent += data

    def close(self) -> None:
        self._sent.clear()

    def makefile(self, _mode: str) -> io.BytesIO:
        request = read_request(self._origin, bytes(self._sent), self._timeout)
        if request is None:
            raise urllib.error.URLError("the request is shorter than its Content-Length")
        return io.BytesIO(write_response(_requests.send(request)))


def connect(self: Any) -> None:
    """For a connection of `http.client` or of urllib3."""
    if self._tunnel_host:
        raise urllib.error.URLError(NO_PROXY)
    scheme = "https" if self.default_port == http.client.HTTPS_PORT else "http"
    self.sock = _Socket(origin(scheme, self.host, self.port), self.timeout)


class HTTPSConnection(http.client.HTTPConnection):
    """The host checks certificates. A context refuses any setting that this would drop."""

    default_port = http.client.HTTPS_PORT

    def __init__(self, *arguments: Any, context: object = None, **options: Any) -> None:
        super().__init__(*arguments, **options)


def install() -> None:
    """Call this before `urllib.request` is imported, which looks for `HTTPSConnection` once."""
    client: Any = http.client
    client.HTTPConnection.connect = connect
    # A request that fails does so while its response is being made, which is then still closed.
    client.HTTPResponse.fp = None
    client.HTTPSConnection = HTTPSConnection
    client._create_https_context = lambda _version: None
