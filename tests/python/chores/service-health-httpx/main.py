# /// script
# requires-python = ">=3.11"
# dependencies = ["httpx==0.29.0"]
# ///
"""Poll every service's health endpoint at once and post an alert for the unhealthy ones."""

import argparse
import asyncio
from enum import StrEnum, auto
from pathlib import Path
from typing import NamedTuple

import httpx


class State(StrEnum):
    UP = auto()
    DEGRADED = auto()
    DOWN = auto()


class Health(NamedTuple):
    service: str
    state: State
    detail: str


async def check(client: httpx.AsyncClient, service: str) -> Health:
    try:
        response = await client.get(f"/health/{service}.json")
        response.raise_for_status()
        body = response.json()
    except httpx.HTTPStatusError as exc:
        return Health(service, State.DOWN, f"HTTP {exc.response.status_code}")
    except (httpx.TransportError, ValueError) as exc:
        return Health(service, State.DOWN, type(exc).__name__)
    if failing := [name for name, ok in body["checks"].items() if not ok]:
        return Health(service, State.DEGRADED, "failing: " + ", ".join(failing))
    return Health(service, State.UP, f"v{body['version']}")


async def main(base_url: str, services: list[str]) -> None:
    async with httpx.AsyncClient(base_url=base_url, timeout=10, limits=httpx.Limits(max_connections=4)) as c:
        results = await asyncio.gather(*(check(c, service) for service in services))
        for result in results:
            print(f"{result.service:<12}{result.state:<10}{result.detail}")
        if alerts := [r._asdict() for r in results if r.state is not State.UP]:
            response = await c.post("/alerts", json={"alerts": alerts})
            response.raise_for_status()
            print(f"{len(response.json()['alerts'])} alerts acknowledged")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("--services", type=Path, default=Path("config/services.txt"))
    args = parser.parse_args()
    asyncio.run(main(args.base_url, args.services.read_text().split()))
