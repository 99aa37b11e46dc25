"""The pools of `multiprocessing`. Its pool of threads needs a pipe, so this one stands in for it."""

import concurrent.futures
import multiprocessing
import multiprocessing.pool
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NoReturn

Function = Callable[..., Any]


class _Result:
    def __init__(self, future: Future[Any], callback: Function | None, on_error: Function | None) -> None:
        self._future = future
        self._callback = callback
        self._on_error = on_error
        future.add_done_callback(self._tell)

    def _tell(self, future: Future[Any]) -> None:
        if future.cancelled():
            return
        if future.exception() is None and self._callback:
            self._callback(future.result())
        if future.exception() is not None and self._on_error:
            self._on_error(future.exception())

    def wait(self, timeout: float | None = None) -> None:
        concurrent.futures.wait([self._future], timeout)

    def ready(self) -> bool:
        self.wait(0)
        return self._future.done()

    def successful(self) -> bool:
        if not self.ready():
            raise ValueError(f"{self!r} not ready")
        return self._future.exception() is None

    def get(self, timeout: float | None = None) -> Any:
        self.wait(timeout)
        if not self._future.done():
            raise multiprocessing.TimeoutError
        return self._future.result()


class ThreadPool:
    def __init__(self, processes: int | None = None, initializer: Any = None, initargs: Any = ()) -> None:
        self._pool = ThreadPoolExecutor(processes, initializer=initializer, initargs=initargs)

    def apply_async(
        self,
        func: Function,
        args: Any = (),
        kwds: Any = None,
        callback: Any = None,
        error_callback: Any = None,
    ) -> _Result:
        return _Result(self._pool.submit(func, *args, **(kwds or {})), callback, error_callback)

    def apply(self, func: Function, args: Any = (), kwds: Any = None) -> Any:
        return self.apply_async(func, args, kwds).get()

    def imap(self, func: Function, iterable: Iterable[Any], chunksize: int | None = 1) -> Iterator[Any]:
        return self._pool.map(func, iterable)

    imap_unordered = imap

    def map(self, func: Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return list(self.imap(func, iterable))

    def starmap(self, func: Function, iterable: Iterable[Any], chunksize: int | None = None) -> list[Any]:
        return self.map(lambda arguments: func(*arguments), iterable)

    def map_async(
        self,
        func: Function,
        iterable: Any,
        chunksize: Any = None,
        callback: Any = None,
        error_callback: Any = None,
    ) -> _Result:
        futures = [self._pool.submit(func, item) for item in iterable]
        return self.apply_async(lambda: [one.result() for one in futures], (), None, callback, error_callback)

    def close(self) -> None:
        self._pool.shutdown(wait=False)

    def terminate(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)

    def join(self) -> None:
        self._pool.shutdown()

    def __enter__(self) -> "ThreadPool":
        return self

    def __exit__(self, *_: object) -> None:
        self.terminate()


def _refuse(*_: object, **__: object) -> NoReturn:
    raise NotImplementedError(
        "multiprocessing cannot work in subharness, since WebAssembly has no processes; "
        "use a ThreadPoolExecutor, or run the script with --native"
    )


def install() -> None:
    pools: Any = multiprocessing.pool
    pools.ThreadPool = ThreadPool
    pools.Pool.__init__ = _refuse
    process: Any = multiprocessing.process.BaseProcess
    process.start = _refuse
    vars(concurrent.futures)["ProcessPoolExecutor"] = type("ProcessPoolExecutor", (), {"__init__": _refuse})
