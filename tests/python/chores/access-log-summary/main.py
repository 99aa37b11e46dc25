#!/usr/bin/env python3
"""Summarise an nginx access log: zcat access.log.gz | main.py"""

import os
import re
import sys
from collections import Counter
from datetime import datetime
from urllib.parse import unquote, urlsplit

LINE = re.compile(
    r'(?P<ip>\S+) \S+ \S+ \[(?P<time>[^]]+)\] "(?P<method>[A-Z]+) (?P<url>\S+) [^"]*" '
    r"(?P<status>\d{3}) (?:\d+|-) (?P<seconds>[\d.]+)"
)
SLOW_MS = int(os.environ.get("SLOW_MS", "1000"))


def main() -> int:
    if sys.stdin.isatty():
        print(__doc__, file=sys.stderr)
        return 2

    statuses, routes, hours = Counter(), Counter(), Counter()
    slow = []
    for number, line in enumerate(sys.stdin, 1):
        if not (m := LINE.match(line)):
            print(f"line {number}: not an access record", file=sys.stderr)
            continue
        when = datetime.strptime(m["time"], "%d/%b/%Y:%H:%M:%S %z")
        route = m["method"] + " " + re.sub(r"/\d+\b", "/:id", unquote(urlsplit(m["url"]).path))
        statuses[m["status"][0] + "xx"] += 1
        routes[route] += 1
        hours[when.hour] += 1
        if (ms := round(float(m["seconds"]) * 1000)) >= SLOW_MS:
            slow.append((ms, when, route))

    print(f"{statuses.total()} requests:", ", ".join(f"{k}={n}" for k, n in sorted(statuses.items())))
    for route, count in routes.most_common():
        print(f"{count:4d}  {route}")
    for hour, count in sorted(hours.items()):
        print(f"{hour:02d}:00 {'#' * count}")
    print(f"Slower than {SLOW_MS} ms:")
    for ms, when, route in sorted(slow, reverse=True):
        print(f"{ms:6d} ms  {when:%H:%M:%S}  {route}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
