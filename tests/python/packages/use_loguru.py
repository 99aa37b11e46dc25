# /// script
# dependencies = ["loguru==0.8.0"]
# ///
import sys
from pathlib import Path

from loguru import logger

logger.remove()
logger.add(sys.stdout, format="{level: <8} | {message}", level="INFO", colorize=False)
sink = logger.add("app.log", format="{level} {extra} {message}", rotation="1 MB")
logger.debug("starting")
logger.info("loaded {} items", 3)
logger.bind(job=7).warning("stock is low")
logger.remove(sink)
print(Path("app.log").read_text())
