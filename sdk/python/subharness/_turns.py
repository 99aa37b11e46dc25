"""Lets threads take turns on WebAssembly's one stack.

The main thread owns the stack. Each other thread is a generator, which `_steps` makes of its
functions, and which gives a `Wait` where it would block. Whoever blocks on the stack runs those that
can go on. So a wait that `_steps` cannot reach still works, unless it needs a thread beneath it.
"""

import asyncio
import contextvars
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from . import _requests

real_sleep = time.sleep
MAIN = threading.get_ident()
DEADLOCK = "deadlock: every thread is waiting for another"


class Stuck(BaseException):
    """Unwinds a thread that cannot go on, so that those beneath it can."""


@dataclass
class Wait:
    is_over: Callable[[], object]
    deadline: float | None = None

    @classmethod
    def of(cls, is_over: Callable[[], object], timeout: float | None) -> "Wait":
        return cls(is_over, None if timeout is None else time.monotonic() + timeout)

    def has_ended(self) -> bool:
        return bool(self.is_over()) or (self.deadline is not None and time.monotonic() >= self.deadline)


@dataclass(eq=False)
class _Turn:
    steps: Iterator[Wait]
    ident: int
    context: contextvars.Context
    wait: Wait


class _Run:
    ident: int = MAIN


_suspended: deque[_Turn] = deque()


def get_ident() -> int:
    return _Run.ident


def never() -> bool:
    return False


def always() -> bool:
    return True


def is_alone() -> bool:
    """Whether nothing else could use the time of a wait."""
    return not _suspended and not _requests.are_under_way()


def add(steps: Iterator[Wait], ident: int, context: contextvars.Context) -> None:
    _suspended.append(_Turn(steps, ident, context, Wait(always)))


def give_a_turn() -> bool:
    """Runs one thread up to its next wait. Gives false if none can go on."""
    turn = next((turn for turn in _suspended if turn.wait.has_ended()), None)
    if turn is None:
        return False
    _suspended.remove(turn)
    beneath = _Run.ident
    # CPython keeps this for each real thread.
    loop = asyncio._get_running_loop()
    _Run.ident = turn.ident
    asyncio._set_running_loop(None)
    try:
        wait = turn.context.run(next, turn.steps, None)
    finally:
        _Run.ident = beneath
        asyncio._set_running_loop(loop)
    if wait is not None:
        turn.wait = wait
        _suspended.append(turn)
    return True


def block(wait: Wait) -> None:
    while True:
        has_run = give_a_turn()
        if wait.has_ended():
            return
        if not has_run:
            _idle(wait)


def _idle(own: Wait) -> None:
    waits = [own, *(turn.wait for turn in _suspended)]
    deadlines = [wait.deadline for wait in waits if wait.deadline is not None]
    timeout = max(min(deadlines) - time.monotonic(), 0) if deadlines else None
    if _requests.are_under_way():
        _requests.deliver_one(timeout)
    elif timeout is not None:
        real_sleep(timeout)
    elif _Run.ident == MAIN:
        raise RuntimeError(DEADLOCK)
    else:
        raise Stuck
