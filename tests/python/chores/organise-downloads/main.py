#!/usr/bin/env python3
"""Move downloads into per-type folders and give them tidy names."""

import argparse
import itertools
import os
import re
import shutil
import unicodedata
from pathlib import Path

FOLDERS = {".csv": "data", ".json": "data", ".md": "documents", ".txt": "documents", ".svg": "images"}


def slugify(text: str) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub(r"[^a-z0-9]+", "-", plain.lower()).strip("-") or "untitled"


def free_name(path: Path) -> Path:
    numbered = (path.with_stem(f"{path.stem}-{n}") for n in itertools.count(2))
    return next(p for p in itertools.chain([path], numbered) if not p.exists())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("dest", type=Path)
    args = parser.parse_args()
    if not args.source.is_dir():
        parser.error(f"{args.source} is not a directory")

    for path in sorted(p for p in args.source.rglob("*") if p.is_file()):
        suffix = path.suffix.lower()
        if suffix in {".part", ".crdownload"}:
            path.unlink()
            print(f"deleted {path}")
            continue
        target = free_name(args.dest / FOLDERS.get(suffix, "other") / (slugify(path.stem) + suffix))
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(path, target)
        print(f"{path} -> {target}")

    for folder, _, _ in os.walk(args.source, topdown=False):
        if Path(folder) != args.source and not os.listdir(folder):
            os.rmdir(folder)
            print(f"removed empty folder {folder}")


if __name__ == "__main__":
    main()
