#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["Pillow>=10.1"]
# ///
"""Draw the pantry labels, make thumbnails and zip them up."""
import argparse
import shutil
import tempfile
import tomllib
from pathlib import Path

from drawing import draw_label
from PIL import Image


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--labels", type=Path, default="labels.toml")
    parser.add_argument("--size", type=int, default=128)
    opts = parser.parse_args()

    with opts.labels.open("rb") as fh:
        labels = tomllib.load(fh)
    thumbs = Path("thumbs")
    thumbs.mkdir(exist_ok=True)

    with tempfile.TemporaryDirectory(prefix="labels-") as tmp:
        for name, spec in labels.items():
            draw_label(**spec).save(Path(tmp, f"{name}.png"))
        for source in sorted(Path(tmp).glob("*.png")):
            target = thumbs / f"{source.stem}.jpg"
            with Image.open(source) as im:
                w, h = im.size
                im.thumbnail((opts.size, opts.size), Image.Resampling.LANCZOS)
                im.save(target, quality=85)
            with Image.open(target) as im:
                print(f"{source.name} {w}x{h} -> {target} {im.format} {im.width}x{im.height}")

    shutil.make_archive("thumbs", "zip", thumbs)
    print(f"{len(labels)} thumbnails in thumbs.zip")
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
