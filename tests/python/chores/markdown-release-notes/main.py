#!/usr/bin/env python3
"""Write the announcement mail for one release in the changelog."""

import argparse
import sys
from pathlib import Path

import relnotes
import settings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("changelog", type=Path)
    parser.add_argument("--release", help="default: the newest one")
    args = parser.parse_args()

    releases = relnotes.parse(args.changelog.read_text(encoding="utf-8"))
    version = args.release or next(iter(releases), None)
    if version not in releases:
        sys.exit(f"no release {version} in {args.changelog}")

    text = relnotes.render(releases[version], settings.PRODUCT, settings.WRAP_WIDTH)
    target = Path(settings.OUTPUT_DIR) / f"{version}.txt"
    target.parent.mkdir(exist_ok=True)
    target.write_text(text, encoding="utf-8")
    sys.stdout.write(text)


if __name__ == "__main__":
    main()
