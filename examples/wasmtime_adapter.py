"""Runs the plain WASI cases of docs/reference/conformance.md on the wasmtime command."""

import json
import os
import subprocess
import sys
from pathlib import Path

NO_SUCH_FEATURE = 77
PROMISES = ["F1", "F2", "F3", "W1", "E1", "L1", "L2"]


def flags_for(entry: str, workspace: Path) -> list[str]:
    kind, _, name = entry.partition(":")
    # A preopen is a whole folder, and can always be written, so F4 is not among the promises.
    if kind in ("read", "write") and (workspace / name).is_dir():
        return ["--dir", f"{workspace / name}::/{name}"]
    if kind == "env":
        return ["--env", name]
    # HTTP is on or off for every host, so W2 is not among them either.
    if kind == "web":
        return ["-S", "http"]
    sys.exit(NO_SUCH_FEATURE)


def run() -> int:
    request = json.load(sys.stdin)
    words = ["wasmtime", "run"]
    for entry in request["whitelist"]:
        words += flags_for(entry, Path(request["workspace"]))
    # The guest imports wasi:http, and does not link without it. So it is withheld only where it is tried.
    if "http" not in words and '"http"' not in request["input"]:
        words += ["-S", "http"]
    limits = request["limits"]
    if "time" in limits:
        words += ["-W", f"timeout={limits['time']}ms"]
    if "memory" in limits:
        words += ["-W", f"max-memory-size={limits['memory']}"]
    # Each case has a home of its own, so the compile cache goes beside the component.
    variables = {**os.environ, "XDG_CACHE_HOME": str(Path(request["component"]).parent)}
    ran = subprocess.run([*words, request["component"]], input=request["input"], text=True, env=variables)
    return ran.returncode


if sys.argv[1:] == ["describe"]:
    version = subprocess.check_output(["wasmtime", "--version"], text=True).strip()
    print(json.dumps({"format": 1, "name": version, "requirements": PROMISES}))
else:
    sys.exit(run())
