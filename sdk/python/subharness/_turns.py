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

_sleep = time.sleep
_swap_task = vars(asyncio.tasks)["_swap_current_task"]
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
    loop: asyncio.AbstractEventLoop | None = None


class _Run:
    ident: int = MAIN
    slept_ns: int = 0


_suspended: deque[_Turn] = deque()
_on_the_stack: list[Wait] = []


def real_sleep(seconds: float) -> None:
    start = time.monotonic_ns()
    _sleep(seconds)
    _Run.slept_ns += time.monotonic_ns() - start


def slept_ns() -> int:
    return _Run.slept_ns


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
    # CPython keeps these two for each real thread.
    loop = asyncio._get_running_loop()
    task = loop and _swap_task(loop, None)
    _Run.ident = turn.ident
    asyncio._set_running_loop(turn.loop)
    try:
        wait = turn.context.run(next, turn.steps, None)
    finally:
        turn.loop = asyncio._get_running_loop()
        _Run.ident = beneath
        asyncio._set_running_loop(loop)
        if loop:
            _swap_task(loop, task)
    if wait is not None:
        turn.wait = wait
        _suspended.append(turn)
    return True


def block(wait: Wait) -> None:
    _on_the_stack.append(wait)
    try:
        while True:
            has_run = give_a_turn()
            if wait.has_ended():
                return
            if not has_run:
                _idle(wait)
    finally:
        _on_the_stack.pop()


def _first_deadline(waits: list[Wait]) -> float | None:
    waits = [*waits, *(turn.wait for turn in _suspended)]
    return min((wait.deadline for wait in waits if wait.deadline is not None), default=None)


def is_anyone_overdue() -> bool:
    deadline = _first_deadline(_on_the_stack)
    return deadline is not None and deadline < time.monotonic()


def _idle(own: Wait) -> None:
    deadline = _first_deadline([own])
    timeout = None if deadline is None else max(deadline - time.monotonic(), 0)
    if _requests.are_under_way():
        _requests.deliver_one(timeout)
    elif timeout is not None:
        real_sleep(timeout)
    elif _Run.ident == MAIN:
        raise RuntimeError(DEADLOCK)
    else:
        raise Stuck
