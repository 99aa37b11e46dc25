# /// script
# dependencies = ["python-dotenv==1.2.5"]
# ///
import os
from pathlib import Path

from dotenv import dotenv_values, load_dotenv, set_key

Path(".env").write_text('# settings\nSHOP_NAME=corner\nexport SHOP_TITLE="The ${SHOP_NAME} shop"\n')
set_key(".env", "SHOP_WORKERS", "4")
print(load_dotenv(".env"))
print(os.getenv("SHOP_TITLE"), int(os.environ["SHOP_WORKERS"]))
print(dict(dotenv_values(".env")))
