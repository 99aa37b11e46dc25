"""Each client against a server that refuses, one that drops the request, and one that cuts its reply."""

import asyncio
import http.client
import sys
import urllib.error
import urllib.request

import aiohttp
import httpx
import requests


def with_urllib(url):
    urllib.request.urlopen(url).read()


def with_aiohttp(url):
    async def get():
        async with aiohttp.ClientSession() as session, session.get(url) as response:
            await response.read()

    asyncio.run(get())


RAISES = {
    with_urllib: [urllib.error.URLError, http.client.RemoteDisconnected, http.client.IncompleteRead],
    requests.get: [requests.ConnectionError, requests.ConnectionError, requests.RequestException],
    httpx.get: [httpx.ConnectError, httpx.RemoteProtocolError, httpx.RemoteProtocolError],
    with_aiohttp: [aiohttp.ClientConnectorError, aiohttp.ServerDisconnectedError, aiohttp.ClientPayloadError],
}

for get, kinds in RAISES.items():
    for url, kind in zip(sys.argv[1:], kinds, strict=True):
        try:
            get(url)
        except kind:
            print("caught")
