# /// script
# requires-python = ">=3.11"
# dependencies = ["python-dateutil==4.0.0", "rich==15.0.0"]
# ///
"""Expand recurring maintenance jobs into a calendar."""

import argparse
import json
from pathlib import Path

from dateutil import tz
from dateutil.parser import parse
from dateutil.relativedelta import relativedelta
from dateutil.rrule import rrulestr
from rich.console import Console
from rich.table import Table


def occurrences(jobs, start, end):
    for job in jobs:
        first = parse(job["first"]).replace(tzinfo=tz.gettz(job["zone"]))
        for when in rrulestr(job["rule"], dtstart=first).between(start, end, inc=True):
            yield when, job["job"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", type=Path)
    parser.add_argument("--start", type=parse, required=True)
    parser.add_argument("--months", type=int, default=1)
    args = parser.parse_args()

    start = args.start.replace(tzinfo=tz.UTC)
    end = start + relativedelta(months=args.months, seconds=-1)
    table = Table("UTC", "Site time", "Job", title=f"Maintenance {start:%d %b} to {end:%d %b %Y}")
    for when, name in sorted(occurrences(json.loads(args.jobs.read_text()), start, end)):
        table.add_row(f"{when.astimezone(tz.UTC):%a %d %b %H:%M}", f"{when:%a %H:%M %Z}", name)

    console = Console(width=80)
    console.print(table)
    console.print(f"[bold]{table.row_count}[/bold] windows scheduled")


if __name__ == "__main__":
    main()
