#!/usr/bin/env python3
"""Find files with identical content, keeping the copy with the shortest path."""

import argparse
import hashlib
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def sha256(path: Path) -> str:
    with path.open("rb") as f:
        return hashlib.file_digest(f, "sha256").hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("root", type=Path)
    parser.add_argument("--delete", action="store_true", help="remove the extra copies")
    parser.add_argument("-j", "--jobs", type=int, default=4)
    args = parser.parse_args()

    by_size = defaultdict(list)
    for path in args.root.rglob("*"):
        if path.is_file() and not path.is_symlink():
            by_size[path.stat().st_size].append(path)
    candidates = [p for paths in by_size.values() if len(paths) > 1 for p in paths]

    by_hash = defaultdict(list)
    with ThreadPoolExecutor(max_workers=args.jobs) as pool:
        for path, digest in zip(candidates, pool.map(sha256, candidates), strict=True):
            by_hash[digest].append(path)

    wasted = 0
    for digest, paths in sorted(by_hash.items()):
        keep, *extras = sorted(paths, key=lambda p: (len(str(p)), p))
        if extras:
            print(f"{digest[:12]}  keep {keep}")
        for extra in extras:
            wasted += extra.stat().st_size
            if args.delete:
                extra.unlink()
            print(f"    {'deleted' if args.delete else 'duplicate'} {extra}")
    print(f"Hashed {len(candidates)} files; {wasted} bytes in duplicates")


if __name__ == "__main__":
    main()
