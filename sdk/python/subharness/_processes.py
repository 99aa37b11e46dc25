"""Makes `subprocess` and `os.system` run their commands in the host's confined shell.

The shell runs one whole command at a time. So a command is run when something first needs its result,
or at the next wait, and a pipe holds all that it printed.
"""

import contextvars
import errno
import io
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import types
from collections.abc import Iterator
from typing import Any

from . import _files, _steps, _turns
from ._host import Denied, Failed, call

_DID_NOT_START = re.compile(
    rb"/\S*sh: (?:line )?1: (exec: |cd: )?(.*): (not found|No such file|Permission denied)"
)
_UNSUPPORTED = ("preexec_fn", "pass_fds", "user", "group", "extra_groups")
_HARMLESS = {
    "close_fds",
    "start_new_session",
    "process_group",
    "restore_signals",
    "creationflags",
    "startupinfo",
}


class _Run:
    workspace: str = "/"
    has_shell: bool = False
    # What the shell has too, or stands for a secret.
    variables: dict[str, str] = {}


_deferred: list["Popen"] = []


def _execute(line: str, stdin: bytes | None = None, timeout: float | None = None) -> Any:
    milliseconds = None if timeout is None else min(max(math.ceil(timeout * 1000), 0), 2**32 - 1)
    try:
        ran = call("shell", "execute", line, stdin, milliseconds)
    except Denied as why:
        raise PermissionError(errno.EACCES, f"a command needs the entry `bash`, and a yes: {why}") from None
    except Failed as why:
        raise OSError(errno.EIO, str(why)) from None
    if ran.cut:
        raise OSError(errno.EFBIG, "the command printed more than the `response` limit has room for")
    return ran


def _line_for(words: list[str], cwd: Any, env: Any) -> str:
    steps = []
    folder = os.path.relpath(os.path.abspath(os.fsdecode(cwd or ".")), _Run.workspace)
    if folder != ".":
        steps.append(shlex.join(["cd", f"./{folder}"]))
    given = os.environ if env is None else env
    wanted = {os.fsdecode(name): os.fsdecode(value) for name, value in given.items()}
    if changed := [f"{name}={value}" for name, value in wanted.items() if _Run.variables.get(name) != value]:
        steps.append(shlex.join(["export", *changed]))
    if dropped := [name for name in _Run.variables if name not in wanted]:
        steps.append(shlex.join(["unset", *dropped]))
    return " && ".join([*steps, shlex.join(["exec", *words])])


def _refuse_scratch(words: list[str], cwd: Any) -> None:
    """A command has a temporary folder of its own, and would go on without the script's files."""
    for word in [*words, os.path.abspath(os.fsdecode(cwd or "."))]:
        is_in_tmp = word.startswith("/tmp/") and not f"{word}/".startswith(f"{_Run.workspace}/")
        if _files.SCRATCH in word or (is_in_tmp and os.path.lexists(word)):
            why = "a command cannot see the script's temporary files; keep them in the workspace, with `dir=`"
            raise OSError(errno.EXDEV, why, word)


def _descriptor(file: Any) -> int:
    return file if isinstance(file, int) else int(file.fileno())


def _write_all(descriptor: int, data: bytes) -> None:
    with open(descriptor, "wb", closefd=False) as file:
        file.write(data)


class _Input(io.RawIOBase):
    def __init__(self) -> None:
        self.data = bytearray()
        self.is_sent = False

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        if self.is_sent:
            raise BrokenPipeError(errno.EPIPE, "a command gets all of its input before any output is read")
        self.data += data
        return len(data)


class _Output(io.RawIOBase):
    def __init__(self, process: "Popen") -> None:
        self.process = process
        self.data = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self.process.run()
        return self.data.readinto(buffer)


def _raw(file: Any) -> Any:
    return getattr(getattr(file, "buffer", file), "raw", None)


class Popen:
    __class_getitem__: Any = classmethod(types.GenericAlias)

    def __init__(
        self,
        args: Any,
        bufsize: int = -1,
        executable: Any = None,
        stdin: Any = None,
        stdout: Any = None,
        stderr: Any = None,
        *,
        shell: bool = False,
        cwd: Any = None,
        env: Any = None,
        text: Any = None,
        universal_newlines: Any = None,
        encoding: str | None = None,
        errors: str | None = None,
        **others: Any,
    ) -> None:
        for name, value in others.items():
            if name not in _HARMLESS and (value or name not in _UNSUPPORTED):
                raise NotImplementedError(f"subprocess's `{name}` cannot work in subharness")
        listed = [args] if isinstance(args, str | bytes | os.PathLike) else args
        words = [os.fsdecode(word) for word in listed]
        if shell:
            words = ["sh", "-c", *words]
        if executable:
            words[0] = os.fsdecode(executable)
        _refuse_scratch(words, cwd)
        self.args = args
        self.pid = id(self)
        self.returncode: int | None = None
        self._program = words[0]
        self._cwd = cwd
        self._line = _line_for(words, cwd, env) + (" 2>&1" if stderr == subprocess.STDOUT else "")
        self._ends = (stdin, stdout, stderr)
        self._was_cut_short = False
        self._ran_ahead = False

        def pipe(end: Any, file: Any) -> Any:
            if end != subprocess.PIPE:
                return None
            is_text = text or universal_newlines or encoding or errors
            return io.TextIOWrapper(file, encoding, errors, write_through=True) if is_text else file

        self.stdin = pipe(stdin, io.BufferedWriter(_Input()))
        self.stdout = pipe(stdout, io.BufferedReader(_Output(self)))
        self.stderr = pipe(stderr, io.BufferedReader(_Output(self)))
        _deferred.append(self)
        # `run` and its like wait at once, and may have a timeout to give.
        if sys._getframe(1).f_globals is vars(subprocess):
            return
        has_file = any(hasattr(end, "fileno") and not isinstance(_raw(end), _Output) for end in self._ends)
        if has_file and self.stdin is None:
            self.run()  # The caller may close the file.
        else:
            _turns.add(self._run_at_a_wait(), _turns.MAIN, contextvars.Context())

    def _run_at_a_wait(self) -> Iterator[_turns.Wait]:
        yield _turns.Wait(lambda: self.stdin is None or self.stdin.closed or self not in _deferred)
        if self in _deferred:
            self.run()
            # Natively, it would still be running when that wait ends.
            self._ran_ahead = _turns.is_anyone_overdue()

    def _take_input(self) -> bytes | None:
        source = self._ends[0]
        if self.stdin is not None:
            if not self.stdin.closed:
                self.stdin.flush()
            _raw(self.stdin).is_sent = True
            return bytes(_raw(self.stdin).data)
        if isinstance(pipe := _raw(source), _Output):
            pipe.process.run()
            return pipe.data.read()
        if source is None or source == subprocess.DEVNULL:
            return None
        with open(_descriptor(source), "rb", closefd=False) as file:
            return file.read()

    def _pass_on(self, data: bytes, end: Any, pipe: Any, inherited: Any) -> None:
        if pipe is not None:
            _raw(pipe).data = io.BytesIO(data)
        elif data and end != subprocess.DEVNULL:
            if not inherited.closed:
                inherited.flush()
            _write_all(_descriptor(inherited if end in (None, subprocess.STDOUT) else end), data)

    def run(self, timeout: float | None = None) -> None:
        """Runs the command, unless that has been done."""
        self._ran_ahead = False
        if self not in _deferred:
            return
        _deferred.remove(self)
        self.returncode = -signal.SIGKILL
        ran = _execute(self._line, self._take_input(), timeout)
        stderr = ran.stderr.encode()
        if ran.status and (fault := _DID_NOT_START.match(stderr or ran.stdout)):
            number = errno.EACCES if fault[3] == b"Permission denied" else errno.ENOENT
            raise OSError(number, os.strerror(number), self._cwd if fault[1] == b"cd: " else self._program)
        self._pass_on(ran.stdout, self._ends[1], self.stdout, sys.__stdout__)
        self._pass_on(stderr, self._ends[2], self.stderr, sys.__stderr__)
        if ran.status is None:
            self._was_cut_short = True
            self.returncode = None
            raise subprocess.TimeoutExpired(self.args, timeout or 0, ran.stdout or None, stderr or None)
        self.returncode = ran.status

    def wait(self, timeout: float | None = None) -> int | None:
        if self._was_cut_short:
            raise subprocess.SubprocessError("the command was ended at its timeout, and cannot be waited for")
        self.run(timeout)
        return self.returncode

    def poll(self) -> int | None:
        if self.stdin is None or self.stdin.closed:
            self.run()
        return self.returncode

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        if self.stdin is not None:
            if input:
                self.stdin.write(input)
            self.stdin.close()
        self.wait(timeout)
        stdout, stderr = (pipe and pipe.read() for pipe in (self.stdout, self.stderr))
        return stdout, stderr

    def send_signal(self, sig: int) -> None:
        if self._ran_ahead:
            raise subprocess.SubprocessError(
                "the command has run to its end, since none can be left running; end it with a `timeout`"
            )
        if self in _deferred:
            _deferred.remove(self)
        if self.returncode is None:
            self.returncode = -sig
            self._was_cut_short = False

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    def __enter__(self) -> "Popen":
        return self

    def __exit__(self, *_: object) -> None:
        self.run()


def _system(command: Any) -> int:
    return subprocess.call(command, shell=True) << 8


def _which(cmd: Any, mode: int = os.F_OK | os.X_OK, path: Any = None) -> Any:
    """The programs that count are those that a command would find."""
    if path is not None or "/" in os.fsdecode(cmd):
        return _real_which(cmd, mode, path)
    # Packages look for their optional tools as they are imported, which is worth no denial.
    if not _Run.has_shell and sys._getframe(1).f_code.co_filename not in _steps.own_files:
        return None
    try:
        found = _execute(shlex.join(["type", "-P", "--", os.fsdecode(cmd)])).stdout.strip()
    except PermissionError:
        return None
    return os.fsdecode(found) or None


def _exit_code(status: int) -> int:
    return -(status & 0x7F) or status >> 8


_real_which = shutil.which


def install() -> None:
    """Call this before the standard library is imported, since it keeps `Popen`."""
    vars(subprocess)["Popen"] = Popen
    vars(shutil)["which"] = _which
    vars(os).update(system=_system, waitstatus_to_exitcode=_exit_code, WEXITSTATUS=lambda status: status >> 8)


def start(workspace: str, has_shell: bool) -> None:
    _Run.has_shell = has_shell
    _Run.workspace = workspace
    _Run.variables = dict(os.environ)
    # A script that starts Python means the shell's.
    sys.executable = "python3"


def finish() -> None:
    """Runs the commands that nothing has waited for."""
    while _deferred:
        _deferred[0].run()
