# /// script
# dependencies = ["httpx==0.29.0"]
# ///
import sys

import httpx

with httpx.Client(base_url=sys.argv[1], timeout=10) as client:
    response = client.get("/items.json")
    response.raise_for_status()
    print(response.status_code, response.headers["content-type"], response.json())
    print(client.post("/echo", json={"total": sum(response.json()["items"])}).json())
    try:
        client.get("/missing").raise_for_status()
    except httpx.HTTPStatusError as error:
        print("failed with", error.response.status_code)
