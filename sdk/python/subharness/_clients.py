"""Makes the HTTP clients that scripts use send through the host, as each is imported."""

import asyncio
import functools
import http.client
import os
from collections.abc import Callable, Iterable
from typing import Any

from . import _http, _requests, _ssl


def _adapt_urllib3(module: Any) -> None:
    """`requests` sends through it."""

    def connect_securely(self: Any) -> None:
        _ssl.check_settings(self.ca_certs, self.cert_file or self.ca_cert_dir or self.ca_cert_data)
        _ssl.check_settings(None, getattr(self, "assert_fingerprint", None))
        _http.connect(self)
        self.is_verified = True

    module.HTTPConnection.connect = _http.connect
    module.HTTPSConnection.connect = connect_securely


def _adapt_httpx(module: Any) -> None:
    def set_up(self: Any, verify: Any = True, cert: Any = None, **options: Any) -> None:
        _ssl.check_settings(verify if isinstance(verify, str | os.PathLike) else None, cert)
        if options.get("proxy") or options.get("uds"):
            raise module.ProxyError(_http.NO_PROXY)
        self._pool = _NoPool()

    def to_send(request: Any) -> _requests.Request:
        _http.check_host(str(request.url), request.headers.get("host"))
        url = str(request.url.copy_with(username=None, password=None, fragment=None))
        timeout = request.extensions.get("timeout", {}).get("read")
        return _requests.Request(request.method, url, request.headers.multi_items(), request.content, timeout)

    def to_return(answer: Any) -> Any:
        if isinstance(answer, OSError):
            kind = module.ConnectError
            if isinstance(answer, TimeoutError):
                kind = module.ReadTimeout
            elif isinstance(answer, http.client.HTTPException):
                kind = module.RemoteProtocolError
            raise kind(str(getattr(answer, "reason", answer))) from None
        headers = [(name, value.encode()) for name, value in answer.headers]
        return module.Response(answer.status, headers=headers, stream=module.ByteStream(answer.body))

    def send(self: Any, request: Any) -> Any:
        request.read()
        try:
            answer = _requests.send(to_send(request))
        except OSError as error:
            answer = error
        return to_return(answer)

    async def send_overlapping(self: Any, request: Any) -> Any:
        await request.aread()
        return to_return(await _start(to_send(request)))

    module.HTTPTransport.__init__ = module.AsyncHTTPTransport.__init__ = set_up
    module.HTTPTransport.handle_request = send
    module.AsyncHTTPTransport.handle_async_request = send_overlapping


class _NoPool:
    """The host keeps the connections."""

    def _do_nothing(self, *_: object) -> None:
        pass

    async def _await_nothing(self, *_: object) -> None:
        pass

    __enter__ = __exit__ = close = _do_nothing
    __aenter__ = __aexit__ = aclose = _await_nothing


def _start(request: _requests.Request) -> asyncio.Future[Any]:
    """Its result is the response, or an exception."""
    future = asyncio.get_running_loop().create_future()

    def deliver(answer: Any) -> None:
        if not future.done() and not future.get_loop().is_closed():
            future.set_result(answer)

    _requests.start(request, deliver)
    return future


class _Transport(asyncio.Transport):
    """Gathers one request as aiohttp writes it, and feeds the response back."""

    def __init__(self, origin: str, protocol: Any, translate: Callable[[OSError], Exception]) -> None:
        super().__init__()
        self._translate = translate
        self._origin = origin
        self._protocol = protocol
        self._sent = bytearray()
        self._is_closed = False

    def write(self, data: Any) -> None:
        self._sent += data
        if request := _http.read_request(self._origin, bytes(self._sent), None):
            self._sent.clear()
            _start(request).add_done_callback(self._feed)

    def writelines(self, list_of_data: Iterable[Any]) -> None:
        self.write(b"".join(list_of_data))

    def _feed(self, future: asyncio.Future[Any]) -> None:
        answer = future.result()
        if isinstance(answer, OSError):
            self._protocol.set_exception(self._translate(answer))
            self.close()
        elif not self._is_closed:
            self._protocol.data_received(_http.write_response(answer))
            self.close()

    def close(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            asyncio.get_running_loop().call_soon(self._protocol.connection_lost, None)

    def abort(self) -> None:
        self.close()

    def is_closing(self) -> bool:
        return self._is_closed

    def pause_reading(self) -> None:
        """The response is whole already."""

    resume_reading = pause_reading


def _adapt_aiohttp(module: Any) -> None:
    async def connect(self: Any, request: Any, *_: object) -> Any:
        if request.proxy:
            raise module.ClientConnectionError(_http.NO_PROXY)

        def translate(error: Any) -> Any:
            if isinstance(error, _requests.CutShort):
                return module.ClientPayloadError(str(error))
            if isinstance(error, http.client.RemoteDisconnected):
                return module.ServerDisconnectedError()
            cause = error.reason if isinstance(error.reason, OSError) else OSError(None, str(error.reason))
            return module.ClientConnectorError(request.connection_key, cause)

        origin = _http.origin(request.url.scheme, request.url.raw_host, request.url.port)
        protocol = self._factory()
        protocol.connection_made(_Transport(origin, protocol, translate))
        return protocol

    module.TCPConnector._create_connection = connect


_ADAPTERS: dict[str, Callable[[Any], None]] = {
    "urllib3.connection": _adapt_urllib3,
    "httpx": _adapt_httpx,
    "aiohttp": _adapt_aiohttp,
}


def adapting(spec: Any) -> Any:
    """The same spec, whose module is adapted once it has run."""
    if spec is None or spec.name not in _ADAPTERS or spec.origin is None:
        return spec
    execute = functools.partial(type(spec.loader).exec_module, spec.loader)

    def execute_and_adapt(module: Any) -> None:
        execute(module)
        _ADAPTERS[spec.name](module)

    spec.loader.exec_module = execute_and_adapt
    return spec
