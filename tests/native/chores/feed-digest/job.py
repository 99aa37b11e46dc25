# /// script
# requires-python = ">=3.11"
# dependencies = ["lxml"]
# ///
"""Build an HTML digest of the saved Atom feeds, then gzip a copy for the archive."""
import glob
import os
import subprocess
import sys

from lxml import etree, html
from lxml.html import builder as E

NS = {"a": "http://www.w3.org/2005/Atom"}


def entries(path):
    for entry in etree.parse(path).xpath("/a:feed/a:entry", namespaces=NS):
        tags = ("updated", "title", "summary")
        day, title, summary = (entry.findtext("a:" + t, namespaces=NS) for t in tags)
        yield day[:10], title, html.fromstring(summary).text_content()


def main(folder):
    found = []
    for path in sorted(glob.glob(os.path.join(folder, "*.xml"))):
        sys.stderr.write(f"reading {path}\n")
        found.extend(entries(path))
    found.sort(reverse=True)

    lines = ["{}  {}: {}".format(*row) for row in found]
    page = E.HTML(E.BODY(E.H1("Digest"), E.UL(*map(E.LI, lines))))
    with open("digest.html", "wb") as f:
        f.write(html.tostring(page, pretty_print=True))
    subprocess.run(["gzip", "-knf", "digest.html"], check=True)

    print("\n".join(lines))
    print(f"{len(found)} entries in digest.html and digest.html.gz")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "feeds")
