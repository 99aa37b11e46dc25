# /// script
# dependencies = ["requests==2.34.2"]
# ///
import sys

import requests

base = sys.argv[1].rstrip("/")
with requests.Session() as session:
    response = session.get(f"{base}/items.json", timeout=10)
    response.raise_for_status()
    print(response.status_code, response.headers["Content-Type"], response.json())
    print(session.post(f"{base}/echo", json={"total": sum(response.json()["items"])}, timeout=10).json())
    try:
        session.get(f"{base}/missing", timeout=10).raise_for_status()
    except requests.HTTPError as error:
        print("failed with", error.response.status_code)
