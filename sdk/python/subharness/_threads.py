"""Gives `threading` locks and threads that take turns. The rest of it is built on those."""

import _threading_local
import builtins
import concurrent.futures.thread
import contextvars
import functools
import importlib
import itertools
import queue
import threading
import time
from collections.abc import Callable, Generator
from typing import Any

from . import _steps, _turns
from ._turns import Wait

_STUCK = (
    "deadlock: a thread is waiting for one that cannot have its turn. Threads take turns here, and one "
    "can be put down only in the script's own functions; --native has real threads"
)
_LOOKS_IN_A_TURN = 100
_looks = itertools.count(1)
_idents = itertools.count(_turns.MAIN + 1)


class Lock:
    def __init__(self) -> None:
        self._is_held = False

    def _wait(self, blocking: bool, timeout: float) -> Wait | None:
        if not blocking and timeout != -1:
            raise ValueError("can't specify a timeout for a non-blocking call")
        if not self._is_held or not blocking:
            return None
        return Wait.of(lambda: not self._is_held, None if timeout == -1 else timeout)

    def _take(self) -> bool:
        was_held = self._is_held
        self._is_held = True
        return not was_held

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if wait := self._wait(blocking, timeout):
            _turns.block(wait)
        return self._take()

    def _acquire_in_steps(self, blocking: bool = True, timeout: float = -1) -> Generator[Wait, None, bool]:
        if wait := self._wait(blocking, timeout):
            yield wait
        return self._take()

    def release(self) -> None:
        if not self._is_held:
            raise RuntimeError("release unlocked lock")
        self._is_held = False

    def locked(self) -> bool:
        return self._is_held

    def __enter__(self) -> bool:
        return self.acquire()

    def __exit__(self, *_: object) -> None:
        self.release()


def _is_free(guard: Any) -> bool:
    if type(guard) is Lock:
        return not guard.locked()
    if type(guard) in (threading.Semaphore, threading.BoundedSemaphore):
        return bool(guard._value)
    return True


def _once_free(guard: Any) -> Generator[Wait, None, Any]:
    if not _is_free(guard):
        yield Wait(lambda: _is_free(guard))
    return guard


def _make_semaphore(self: Any, value: int = 1) -> None:
    """The first in line may lie beneath another on the stack, so a release wakes them all."""
    _real_semaphore_init(self, value)
    self._cond.notify = lambda _count=1: threading.Condition.notify(self._cond, len(self._cond._waiters))


def _giving_turns(look: Callable[[Any], bool]) -> Callable[[Any], bool]:
    """The main thread may be spinning on this."""

    @functools.wraps(look)
    def look_after_a_turn(self: Any) -> bool:
        if _turns.get_ident() == _turns.MAIN and next(_looks) % _LOOKS_IN_A_TURN == 0:
            _turns.give_a_turn()
        return look(self)

    return look_after_a_turn


def _sleep(seconds: float, /) -> None:
    if _turns.is_alone() or not seconds >= 0:
        _turns.real_sleep(seconds)
    else:
        _turns.block(Wait.of(_turns.never, seconds))


def _sleep_in_steps(seconds: float, /) -> Generator[Wait, None, None]:
    if not seconds >= 0:
        _turns.real_sleep(seconds)  # It raises.
    yield Wait.of(_turns.never, seconds)


def _live(thread: Any) -> Generator[Wait, None, None]:
    try:
        result = _steps.stepped(thread.run)()
        if isinstance(result, _steps.Steps):
            yield from result.steps
    except _turns.Stuck:
        thread._is_stuck = True
    except BaseException:
        thread._invoke_excepthook(thread)
    finally:
        del _active[thread.ident]
        thread._ended.set()


_active: dict[int, Any] = vars(threading)["_active"]


def _start(self: Any) -> None:
    if self._started.is_set():
        raise RuntimeError("threads can only be started once")
    self._ident = next(_idents)
    self._ended = threading.Event()
    self._is_stuck = False
    _active[self.ident] = self
    self._started.set()
    _turns.add(_live(self), self.ident, self._context or contextvars.Context())


def _join(self: Any, timeout: float | None = None) -> None:
    if not self._started.is_set():
        raise RuntimeError("cannot join thread before it is started")
    if self is threading.current_thread():
        raise RuntimeError("cannot join current thread")
    self._ended.wait(None if timeout is None else max(timeout, 0))
    if self._is_stuck:
        raise RuntimeError(_STUCK)


def _is_alive(self: Any) -> bool:
    # The caller may be spinning on this.
    _turns.give_a_turn()
    return self.ident in _active


def _fail_if_stuck(self: Any, error: BaseException) -> None:
    """A pool would hand `Stuck` on to whoever asks for the result."""
    _real_set_exception(self, RuntimeError(_STUCK) if isinstance(error, _turns.Stuck) else error)


_real_semaphore_init = threading.Semaphore.__init__
_real_set_exception = concurrent.futures.Future.set_exception


def has_others() -> bool:
    return len(_active) > 1


def finish() -> None:
    """Waits for the threads that CPython would wait for when it exits."""
    main: Any = threading.main_thread()
    main._ended.set()
    for stop_pools in reversed(vars(threading)["_threading_atexits"]):
        stop_pools()
    while others := [one for one in _active.values() if one is not main and not one.daemon]:
        others[0].join()


def install() -> None:
    _steps.install()
    module: Any = threading
    module.Lock = module._allocate_lock = Lock
    module._CRLock = None
    module.get_ident = module.get_native_id = _turns.get_ident
    module.local = _threading_local.local
    module.Thread.start = _start
    module.Thread.join = _join
    module.Thread.is_alive = _is_alive
    module.main_thread()._ended = threading.Event()
    module.main_thread()._is_stuck = False
    queues: Any = queue
    queues.SimpleQueue = queues._PySimpleQueue
    future: Any = concurrent.futures.Future
    future.set_exception = _fail_if_stuck
    module.Semaphore.__init__ = _make_semaphore
    for kind, name in [(module.Event, "is_set"), (future, "done"), (queues.Queue, "empty")]:
        setattr(kind, name, _giving_turns(getattr(kind, name)))
    vars(builtins)["_once_free_"] = _once_free
    # Like the built-in that it replaces, this is not bound when a class keeps it.
    vars(time)["sleep"] = staticmethod(_sleep)

    _steps.by_hand(Lock.acquire, Lock._acquire_in_steps)
    _steps.by_hand(_sleep, _sleep_in_steps)
    listener = importlib.import_module("logging.handlers").QueueListener
    pool: Any = concurrent.futures.thread
    _steps.prepare(
        _join, module.Thread.run, module.Timer.run, module._RLock.acquire, module.Semaphore.acquire,
        module.Condition.wait, module.Condition.wait_for, module.Event.wait,
        module.Barrier.wait, module.Barrier._enter, module.Barrier._wait,
        queues.Queue.get, queues.Queue.put, queues.Queue.join, queues.SimpleQueue.get,
        future.result, pool._worker, pool._WorkItem.run, pool.WorkerContext.run,
        listener._monitor, listener.dequeue,
    )
