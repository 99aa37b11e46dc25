#!/usr/bin/env python3
"""Roll daily logs into monthly tarballs: gzip for recent months, xz for cold storage."""

import argparse
import logging
import sys
import tarfile
from collections import defaultdict
from datetime import date
from pathlib import Path

log = logging.getLogger("archive")


def pack(files: list[Path], target: Path) -> None:
    with tarfile.open(target, f"x:{target.suffix[1:]}") as tar:
        for path in files:
            tar.add(path, arcname=path.name)
    with tarfile.open(target) as tar:
        for path in files:
            if tar.extractfile(path.name).read() != path.read_bytes():
                raise RuntimeError(f"{target}: {path.name} does not match the original")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path)
    parser.add_argument("--dest", type=Path, default=Path("archive"))
    parser.add_argument("--before", type=date.fromisoformat, required=True)
    parser.add_argument("--cold-before", type=date.fromisoformat, default=date.min)
    args = parser.parse_args()
    logging.basicConfig(stream=sys.stdout, level=logging.INFO, format="%(name)s %(levelname)s %(message)s")

    months = defaultdict(list)
    for path in sorted(args.logs.glob("*-????-??-??.log")):
        day = date.fromisoformat(path.stem[-10:])
        if day < args.before:
            months[day.replace(day=1)].append(path)
        else:
            log.info("keeping %s", path.name)

    args.dest.mkdir(exist_ok=True)
    for month, files in sorted(months.items()):
        target = args.dest / f"logs-{month:%Y-%m}.tar.{'xz' if month < args.cold_before else 'gz'}"
        pack(files, target)
        log.info("%s: %d files, %d bytes of logs", target, len(files), sum(p.stat().st_size for p in files))
        for path in files:
            path.unlink()


if __name__ == "__main__":
    main()
