# /// script
# dependencies = ["urllib3==2.8.1"]
# ///
import sys

import urllib3

base = sys.argv[1].rstrip("/")
with urllib3.PoolManager(timeout=10, retries=urllib3.Retry(total=2)) as http:
    response = http.request("GET", f"{base}/items.json")
    print(response.status, response.headers["Content-Type"], response.json())
    print(http.request("POST", f"{base}/echo", json={"total": sum(response.json()["items"])}).json())
    print(http.request("GET", f"{base}/missing").status)
