# With no thread and no `atexit` of its own, a script still has its logs flushed at the end.
import logging.config
import logging.handlers
import sys


class FailsToClose(logging.NullHandler):
    def close(self):
        raise RuntimeError("this is no failure of the script")


logging.config.dictConfig({"version": 1})
target = logging.StreamHandler(sys.stdout)
del logging._handlerList[:]
logging.getLogger().addHandler(FailsToClose())
logging.getLogger().addHandler(logging.handlers.MemoryHandler(10, target=target))
logging.warning("kept until the end")
print("the last line")
