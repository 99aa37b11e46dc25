#!/usr/bin/env python3
"""Show outages in local time and work out when each review is due."""

import argparse
import json
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo


def review_deadline(end: datetime, business_days: int = 3) -> datetime:
    """17:00 local time, some business days after the outage."""
    due = end.replace(hour=17, minute=0, second=0, tzinfo=None)
    while business_days:
        due += timedelta(days=1)
        if due.weekday() < 5:
            business_days -= 1
    return due


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outages", type=Path)
    parser.add_argument("--also", nargs="*", type=ZoneInfo, default=[], metavar="ZONE")
    args = parser.parse_args()

    total = timedelta()
    for outage in json.loads(args.outages.read_text()):
        start = datetime.fromtimestamp(outage["start"]).astimezone()
        end = datetime.fromtimestamp(outage["end"], UTC).astimezone()
        total += end - start
        print(f"{outage['host']}: {start:%a %d %b %Y %H:%M %Z} to {end:%H:%M %Z} ({end - start})")
        if time.localtime(outage["start"]).tm_isdst != time.localtime(outage["end"]).tm_isdst:
            print("  note: the clocks changed during this outage")
        for zone in args.also:
            print(f"  {zone.key:<17} {start.astimezone(zone).isoformat(timespec='minutes')}")
        due = review_deadline(end)
        print(f"  review due {due:%A %F %H:%M} (week {due.isocalendar().week}, epoch {due.timestamp():.0f})")
    print(f"Downtime {total}, availability {1 - total / timedelta(days=366):.4%}")


if __name__ == "__main__":
    main()
