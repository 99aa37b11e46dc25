# /// script
# requires-python = ">=3.11"
# dependencies = ["Jinja2==3.1.6", "PyYAML==6.0.5"]
# ///
"""Render nginx site configs from YAML and show what changed."""

import argparse
import difflib
import os
import sys
import tempfile
from pathlib import Path

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

HERE = Path(__file__).parent


def write_atomically(path: Path, text: str) -> None:
    with tempfile.NamedTemporaryFile("w", dir=path.parent, suffix=".tmp", delete=False) as tmp:
        tmp.write(text)
    os.chmod(tmp.name, 0o644)
    os.replace(tmp.name, path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path)
    parser.add_argument("outdir", type=Path)
    args = parser.parse_args()

    config = yaml.safe_load(args.config.read_text())
    env = Environment(
        loader=FileSystemLoader(HERE / "templates"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    args.outdir.mkdir(exist_ok=True)
    summary = {}
    for name, site in config["sites"].items():
        template = env.get_template("proxy.conf.j2" if "backends" in site else "static.conf.j2")
        new = template.render(config["defaults"] | site, name=name)
        target = args.outdir / f"{name}.conf"
        old = target.read_text() if target.exists() else ""
        summary[name] = "unchanged" if new == old else "updated" if old else "created"
        if new != old:
            diff = difflib.unified_diff(old.splitlines(True), new.splitlines(True), str(target), str(target))
            sys.stdout.writelines(diff)
            write_atomically(target, new)
    yaml.safe_dump({"summary": summary}, sys.stdout)


if __name__ == "__main__":
    main()
