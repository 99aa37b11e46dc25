"""Compiles a script's packages, running none of them, and prints the bytecode as a zip file."""

import contextlib
import importlib.util
import marshal
import os
import sys
import time
import warnings
import zipfile
from collections.abc import Iterator

# A native script's are at another path in each run.
SITE = os.environ.get("PYTHONPATH", "/.subharness-packages/site")
# Past either of these, the rest is compiled whenever it is imported.
LARGEST = 48 << 20
MOST_SECONDS = 60
# The flags of PEP 552 for a file that is never checked against its source.
UNCHECKED = (1).to_bytes(4, "little")


def sources() -> Iterator[str]:
    for folder, folders, files in os.walk(SITE):
        folders[:] = [name for name in folders if name not in ("test", "tests")]
        for name in files:
            if name.endswith(".py"):
                yield f"{folder}/{name}"


def bytecode_of(path: str) -> bytes:
    with open(path, "rb") as file:
        source = file.read()
    code = compile(source, path, "exec", dont_inherit=True)
    return importlib.util.MAGIC_NUMBER + UNCHECKED + importlib.util.source_hash(source) + marshal.dumps(code)


def main() -> None:
    warnings.simplefilter("ignore")
    sys.pycache_prefix = "/"
    deadline = time.monotonic() + MOST_SECONDS
    size = 0
    with zipfile.ZipFile(sys.stdout.buffer, "w") as archive:
        for path in sources():
            if size > LARGEST or time.monotonic() > deadline:
                break
            # Packages ship files that do not compile, such as templates.
            with contextlib.suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                bytecode = bytecode_of(path)
                named = path if sys.platform == "wasi" else path.removeprefix(SITE)
                archive.writestr(importlib.util.cache_from_source(named).lstrip("/"), bytecode)
                size += len(bytecode)


main()
