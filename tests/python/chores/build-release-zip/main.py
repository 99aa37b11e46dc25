#!/usr/bin/env python3
"""Build a reproducible release zip and check that it unpacks correctly."""

import filecmp
import os
import sys
import tempfile
import time
import tomllib
import zipfile
from fnmatch import fnmatch
from pathlib import Path


def main(source: Path) -> None:
    with open(source / "theme.toml", "rb") as f:
        theme = tomllib.load(f)["theme"]
    prefix = f"{theme['name']}-{theme['version']}"
    stamp = time.gmtime(int(os.getenv("SOURCE_DATE_EPOCH", "315532800")))[:6]
    names = sorted(p.relative_to(source).as_posix() for p in source.rglob("*") if p.is_file())
    names = [n for n in names if not any(fnmatch(n, pattern) for pattern in theme["exclude"])]

    os.makedirs("dist", exist_ok=True)
    archive = Path("dist", f"{prefix}.zip")
    with zipfile.ZipFile(archive, "w") as zf:
        for name in names:
            info = zipfile.ZipInfo(f"{prefix}/{name}", date_time=stamp)
            info.external_attr = 0o100644 << 16
            zf.writestr(info, (source / name).read_bytes(), compress_type=zipfile.ZIP_DEFLATED)

    with zipfile.ZipFile(archive) as zf, tempfile.TemporaryDirectory() as tmp:
        for info in zf.infolist():
            print(f"{info.file_size:6d}  {info.CRC:08x}  {info.filename}")
        zf.extractall(tmp)
        same, different, errors = filecmp.cmpfiles(source, Path(tmp, prefix), names, shallow=False)
    if different or errors:
        sys.exit(f"verification failed: {different + errors}")
    print(f"{archive}: {len(same)} files verified")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: main.py PROJECT_DIR")
    main(Path(sys.argv[1]))
