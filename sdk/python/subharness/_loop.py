"""An event loop for `asyncio` that needs no sockets, and its commands."""

import asyncio
import asyncio.unix_events
import contextlib
import itertools
import subprocess
from collections.abc import Callable, Generator
from typing import Any

from . import _requests, _steps, _turns
from ._processes import Popen

# A loop that is never idle asks for responses only this often, since to ask takes a millisecond.
_ROUNDS_BETWEEN_LOOKS = 20


class _Loop(asyncio.BaseEventLoop):
    """It has tasks, timers, threads, and the responses of `_requests`."""

    _ready: Any

    def __init__(self) -> None:
        super().__init__()
        self._selector = self
        self._rounds = itertools.count(1)

    def _wait(self, timeout: float | None) -> _turns.Wait:
        if timeout == 0 and _requests.are_under_way() and next(self._rounds) % _ROUNDS_BETWEEN_LOOKS == 0:
            _requests.deliver_one(0)
        return _turns.Wait.of(lambda: self._ready, timeout)

    def select(self, timeout: float | None) -> list[object]:
        if not _turns.is_alone():
            _turns.block(self._wait(timeout))
        elif timeout is None:
            raise RuntimeError("deadlock: every task is waiting for another")
        else:
            _turns.real_sleep(timeout)
        return []

    def _select_in_steps(self, timeout: float | None) -> Generator[_turns.Wait, None, list[object]]:
        yield self._wait(timeout)
        return []

    def _process_events(self, _events: list[object]) -> None:
        pass

    def _write_to_self(self) -> None:
        """`select` sees for itself that a callback is ready."""

    def add_signal_handler(self, sig: int, callback: Callable[..., object], *args: object) -> None:
        """No signal ever reaches a script."""

    def remove_signal_handler(self, sig: int) -> bool:
        return False


def _time_left_for_this_task() -> float | None:
    """A command holds the loop up, so it must be told of any `asyncio.timeout` around it."""
    loop: Any = asyncio.get_running_loop()
    deadlines = []
    for timer in loop._scheduled:
        owner: Any = getattr(timer._callback, "__self__", None)
        if isinstance(owner, asyncio.Timeout) and vars(owner)["_task"] is asyncio.current_task():
            deadlines.append(timer.when())
    return min(deadlines) - loop.time() if deadlines else None


class _Reader(asyncio.StreamReader):
    def __init__(self, process: "_Process") -> None:
        super().__init__()
        self._process = process

    async def _wait_for_data(self, _name: str) -> None:
        await self._process.wait()


class _Writer:
    def __init__(self, pipe: Any) -> None:
        self.write = pipe.write
        self.writelines = pipe.writelines
        self.close = self.write_eof = pipe.close

    async def drain(self) -> None:
        """The pipe holds any amount."""

    wait_closed = drain


class _Process:
    def __init__(self, command: Popen) -> None:
        self._command = command
        self.pid = command.pid
        self.kill = command.kill
        self.terminate = command.terminate
        self.send_signal = command.send_signal
        self.stdin = command.stdin and _Writer(command.stdin)
        self.stdout = command.stdout and _Reader(self)
        self.stderr = command.stderr and _Reader(self)

    @property
    def returncode(self) -> int | None:
        return self._command.returncode

    async def wait(self) -> int | None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._command.wait(_time_left_for_this_task())
        if self.returncode is None:
            await asyncio.Future()  # Its timeout is due, and cancels this.
        for reader, pipe in [(self.stdout, self._command.stdout), (self.stderr, self._command.stderr)]:
            if reader and not pipe.closed:
                reader.feed_data(pipe.read())
                reader.feed_eof()
                pipe.close()
        return self.returncode

    async def communicate(self, input: bytes | None = None) -> tuple[bytes | None, bytes | None]:
        if input and self.stdin:
            self.stdin.write(input)
        await self.wait()
        stdout = await self.stdout.read() if self.stdout else None
        stderr = await self.stderr.read() if self.stderr else None
        return stdout, stderr


async def _start_program(program: Any, *args: Any, limit: int = 0, **options: Any) -> _Process:
    return _Process(Popen([program, *args], **options))


async def _start_shell(cmd: Any, limit: int = 0, **options: Any) -> _Process:
    return _Process(Popen(cmd, shell=True, **options))


def install() -> None:
    vars(asyncio.unix_events)["_DefaultEventLoopPolicy"]._loop_factory = _Loop
    vars(asyncio)["EventLoop"] = _Loop
    _steps.by_hand(_Loop.select, _Loop._select_in_steps)
    base: Any = asyncio.BaseEventLoop
    _steps.prepare(base.run_forever, base._run_once)
    for module in (asyncio, asyncio.subprocess):
        vars(module).update(create_subprocess_exec=_start_program, create_subprocess_shell=_start_shell)
