#!/usr/bin/env python3
"""Run the commands in an INI file concurrently, respecting their dependencies."""

import asyncio
import configparser
import shlex
import sys
from graphlib import TopologicalSorter
from pathlib import Path

BUILD = Path("build")


async def run_task(section, dependencies, limit):
    if any(status != "ok" for status, _ in await asyncio.gather(*dependencies)):
        return "skipped", b""
    async with limit:
        command = shlex.split(section["command"])
        process = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
        try:
            async with asyncio.timeout(section.getfloat("timeout", 30)):
                output, _ = await process.communicate()
        except TimeoutError:
            process.kill()
            await process.wait()
            return "timed out", b""
    await asyncio.to_thread((BUILD / f"{section.name}.out").write_bytes, output)
    return ("ok" if process.returncode == 0 else f"exit {process.returncode}"), output


async def main(path):
    config = configparser.ConfigParser()
    if not config.read(path):
        return f"cannot read {path}"
    needs = {name: config[name].get("needs", "").split() for name in config.sections()}
    BUILD.mkdir(exist_ok=True)

    limit, tasks = asyncio.Semaphore(2), {}
    async with asyncio.TaskGroup() as group:
        for name in TopologicalSorter(needs).static_order():
            tasks[name] = group.create_task(run_task(config[name], [tasks[n] for n in needs[name]], limit))

    failed = False
    for name in needs:
        status, output = tasks[name].result()
        print(f"[{status}] {name}", *output.decode().splitlines(), sep="\n    ")
        failed |= status != "ok" and not config[name].getboolean("optional", False)
    return int(failed)


if __name__ == "__main__":
    sys.exit(asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "tasks.ini")))
