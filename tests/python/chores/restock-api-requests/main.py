# /// script
# requires-python = ">=3.11"
# dependencies = ["requests==2.34.2"]
# ///
"""Page through the stock API and order whatever is below its minimum."""

import argparse
import json
import math
import os
from pathlib import Path
from urllib.parse import urljoin

import requests
from requests.adapters import HTTPAdapter, Retry


def iter_items(session, url):
    while url:
        response = session.get(url, params={"per_page": 3}, timeout=10)
        response.raise_for_status()
        page = response.json()
        yield from page["items"]
        url = page["next"] and urljoin(response.url, page["next"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    api = parser.parse_args().base_url.rstrip("/") + "/api"

    with requests.Session() as session:
        adapter = HTTPAdapter(max_retries=Retry(total=3, backoff_factor=0.2, status_forcelist=[502, 503]))
        session.mount("http://", adapter)
        session.mount("https://", adapter)
        session.headers.update({"Accept": "application/json", "User-Agent": "restock/1.2"})

        lines = []
        for item in iter_items(session, f"{api}/items-1.json"):
            if (short := item["minimum"] - item["stock"]) <= 0:
                continue
            response = session.get(f"{api}/offers/{item['sku']}.json", timeout=10)
            if response.status_code == requests.codes.not_found:
                print(f"{item['sku']}: short by {short}, no offer available")
                continue
            response.raise_for_status()
            offer = response.json()
            packs = math.ceil(short / offer["pack"])
            lines.append({"sku": item["sku"], "packs": packs, "cents": packs * offer["cents"]})
            print(f"{item['sku']}: short by {short}, ordering {packs} x {offer['pack']}")

        order = {"warehouse": os.environ.get("WAREHOUSE", "MAIN"), "lines": lines}
        response = session.post(f"{api}/orders", json=order, timeout=10)
        response.raise_for_status()

    receipt = response.json()
    Path("receipt.json").write_text(json.dumps(receipt, indent=2) + "\n")
    print(f"Ordered for {receipt['warehouse']}: {sum(x['cents'] for x in receipt['lines']) / 100:.2f} EUR")


if __name__ == "__main__":
    main()
