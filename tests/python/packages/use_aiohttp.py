# /// script
# dependencies = ["aiohttp==3.14.5"]
# ///
import asyncio
import sys

import aiohttp


async def main(base):
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as session:
        async with session.get(f"{base}/items.json") as response:
            print(response.status, response.content_type, await response.json())
        async with session.post(f"{base}/echo", json={"total": 6}) as response:
            print(response.status, await response.text())
        async with session.get(f"{base}/missing") as response:
            print(response.status)


asyncio.run(main(sys.argv[1].rstrip("/")))
