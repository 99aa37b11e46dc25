import re
import textwrap
from pathlib import Path
from string import Template

from .changelog import Release

TEMPLATE = Path(__file__).resolve().parent / "announcement.txt"


def render(release: Release, product: str, width: int) -> str:
    links, blocks = [], []

    def footnote(match: re.Match) -> str:
        links.append(match[2])
        return f"{match[1]} [{len(links)}]"

    for title, entries in release.sections.items():
        lines = [title, "-" * len(title)]
        for entry in entries:
            text = re.sub(r"\*\*|`", "", re.sub(r"\[([^]]+)\]\(([^)]+)\)", footnote, entry))
            lines += textwrap.wrap(text, width, initial_indent="* ", subsequent_indent="  ")
        blocks.append("\n".join(lines))

    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        product=product,
        version=release.version,
        date=f"{release.day:%d %B %Y}",
        body="\n\n".join(blocks),
        links="\n".join(f"[{n}] {url}" for n, url in enumerate(links, 1)),
    )
