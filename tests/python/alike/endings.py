import atexit
import hashlib
import importlib.util
import inspect
import io
import os
import pickle
import platform
import sys
from pathlib import Path


class Own:
    pass


atexit.register(print, "at exit")
print(__name__, sys.argv, type(pickle.loads(pickle.dumps(Own()))) is Own, inspect.stack()[0].code_context)
print(Path(__file__).resolve().parent == Path.cwd(), importlib.util.find_spec("no_such_module"))
print(bool(platform.platform()), os.path.exists(os.path.expanduser("~/.no-such-file")))
print("x" * 3_000_000)

large = bytes(range(256)) * 12_000
descriptor = os.open("large", os.O_RDWR | os.O_CREAT)
print(os.write(descriptor, large), os.lseek(descriptor, 0, os.SEEK_SET))
print(hashlib.sha256(os.read(descriptor, len(large))).hexdigest())
os.close(descriptor)
os.utime("large", (1, 2))
print(os.stat("large").st_atime, os.stat("large").st_mtime)

sys.stdout = io.TextIOWrapper(sys.stdout.detach(), encoding="utf-8")
print("never flushed", end="")
