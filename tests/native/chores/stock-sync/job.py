# /// script
# requires-python = ">=3.11"
# dependencies = ["requests"]
# ///
"""Compare the stock list on the server with the last snapshot."""
import json
import logging
import os
from pathlib import Path

from stock_api import StockApi

logging.basicConfig(level=logging.INFO, format="%(name)s: %(message)s")


def main():
    api = StockApi(os.environ["API_URL"], os.environ["API_TOKEN"])
    before = json.loads((Path(__file__).parent / "snapshot.json").read_text())
    now = {item["name"]: item["size"] for item in api.items()}

    for name in sorted(before.keys() | now.keys()):
        if name not in now:
            print(f"- {name}")
        elif name not in before:
            print(f"+ {name} ({now[name]})")
        elif before[name] != now[name]:
            print(f"~ {name} {before[name]} -> {now[name]}")
    Path("latest.json").write_text(json.dumps(now, indent=2) + "\n")

    notes = api.get("/old")
    print(f"{len(now)} items; notes after {len(notes.history)} redirect(s):")
    print(notes.text, end="")


if __name__ == "__main__":
    main()
