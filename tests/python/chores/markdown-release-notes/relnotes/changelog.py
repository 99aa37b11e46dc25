from __future__ import annotations

import re
from dataclasses import dataclass, field
from datetime import date


@dataclass
class Release:
    version: str
    day: date
    sections: dict[str, list[str]] = field(default_factory=dict)


def parse(text: str) -> dict[str, Release]:
    releases = {}
    release, entries = None, []
    for line in text.splitlines():
        if m := re.fullmatch(r"## \[(.+)\] - (\S+)", line):
            release = releases[m[1]] = Release(m[1], date.fromisoformat(m[2]))
        elif release and line.startswith("### "):
            entries = release.sections.setdefault(line.removeprefix("### "), [])
        elif line.startswith("- "):
            entries.append(line[2:])
        elif entries and line.startswith("  "):
            entries[-1] += " " + line.strip()
    return releases
