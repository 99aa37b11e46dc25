"""Each HTTP client against the server of `web.rs`."""

import asyncio
import os
import sys

import httpx
import requests
import urllib3

base = sys.argv[1]
token = os.environ["TOKEN"]

with requests.Session() as session:
    retries = urllib3.Retry(total=3, status_forcelist=[503])
    session.mount("http://", requests.adapters.HTTPAdapter(max_retries=retries))
    print(session.get(f"{base}/flaky").text)
    moved = session.get(f"{base}/moved")
    print(moved.text, [hop.status_code for hop in moved.history])
    print(session.post(f"{base}/echo", data=iter([b"in ", b"chunks"])).text)
    print(session.get(f"{base}/basic", auth=("user", token)).text)
print(urllib3.request("PUT", f"{base}/echo", body=b"put").data)
print(httpx.get(f"{base}/moved", follow_redirects=True).text)
print(httpx.get(f"{base}/basic", auth=("user", token)).text)

for get in (requests.get, httpx.get):
    try:
        get(f"{base}/never", timeout=0.1)
    except (requests.Timeout, httpx.TimeoutException) as error:
        print(type(error).__name__)


async def gather():
    async with httpx.AsyncClient(base_url=base, timeout=60) as client:
        replies = await asyncio.gather(*(client.post("/echo", content=str(n)) for n in range(120)))
    print(sum(int(reply.text) for reply in replies))


asyncio.run(gather())
