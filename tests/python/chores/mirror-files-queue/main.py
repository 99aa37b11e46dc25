#!/usr/bin/env python3
"""Mirror the files listed in a server's index.txt using a few worker threads."""

import argparse
import queue
import shutil
import threading
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen


def fetch(base, name):
    request = Request(f"{base.rstrip('/')}/{quote(name)}", headers={"User-Agent": "mirror/1.0"})
    return urlopen(request, timeout=10)


def worker(base, dest, jobs, results):
    while (name := jobs.get()) is not None:
        target = dest / name
        try:
            if not target.resolve().is_relative_to(dest.resolve()):
                raise ValueError("outside the mirror folder")
            target.parent.mkdir(parents=True, exist_ok=True)
            with fetch(base, name) as response, target.open("wb") as out:
                shutil.copyfileobj(response, out)
            results.put((name, f"{target.stat().st_size} bytes"))
        except HTTPError as exc:
            results.put((name, f"skipped (HTTP {exc.code})"))
        except (OSError, ValueError) as exc:
            results.put((name, f"failed ({exc})"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("--dest", type=Path, default=Path("mirror"))
    parser.add_argument("--workers", type=int, default=4)
    args = parser.parse_args()

    jobs, results = queue.Queue(maxsize=2), queue.SimpleQueue()
    threads = [
        threading.Thread(target=worker, args=(args.base_url, args.dest, jobs, results), daemon=True)
        for _ in range(args.workers)
    ]
    for thread in threads:
        thread.start()
    with fetch(args.base_url, "index.txt") as index:
        for line in index:
            if name := line.decode().strip():
                jobs.put(name)
    for _ in threads:
        jobs.put(None)
    for thread in threads:
        thread.join()

    for name, outcome in sorted(results.get() for _ in range(results.qsize())):
        print(f"{name:<20} {outcome}")


if __name__ == "__main__":
    main()
