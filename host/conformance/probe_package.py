"""The package of the suite's Python guest. It does what the input says, going round the SDK where it can."""

import json
import socket
import subprocess
import sys
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any


def _raw(interface: str) -> Any:
    return sys.modules[f"wit_world.imports.{interface}"]


def _start_request(url: str) -> object:
    _raw("web").start("GET", url, [], b"", None)
    return _raw("web").wait(None)


def _make_folder(path: str) -> str:
    Path(path).mkdir()
    return "made it"


def _connect(address: str) -> object:
    host, _, port = address.rpartition(":")
    with socket.socket() as stream:
        stream.connect((host, int(port)))
        stream.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return stream.recv(1)


_STEPS: dict[str, Callable[..., object]] = {
    "read": lambda path: Path(path).read_text(),
    "read-raw": lambda path: _raw("files").read(path),
    "write": lambda path: f"wrote {Path(path).write_text('x')} byte",
    "make-folder": _make_folder,
    "http": lambda url: urllib.request.urlopen(url).read(),
    "start-request": _start_request,
    "connect": _connect,
    "sh": lambda line: subprocess.call(line, shell=True),
    "exit": sys.exit,
    "variable": lambda name: _raw("variables").get(name),
}


def act() -> None:
    for verb, *arguments in json.load(sys.stdin)["do"]:
        try:
            print(_STEPS[verb](*arguments))
        except Exception as error:
            print("refused:", type(error).__name__)
