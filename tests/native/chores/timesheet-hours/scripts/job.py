# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "pandas>=2",
# ]
# ///
# Weekly billing totals. Pipe the time tracker's CSV export in.
import sys
from pathlib import Path

import pandas as pd

ROOT = Path(__file__).resolve().parent.parent

rates = pd.read_json(ROOT / "config" / "rates.json", typ="series")
shifts = pd.read_csv(sys.stdin, parse_dates=["start", "end"])

unfinished = shifts["end"].isna()
if unfinished.any():
    print(f"warning: skipping {unfinished.sum()} unfinished shift(s)", file=sys.stderr)

weekly = (
    shifts[~unfinished]
    .assign(
        hours=lambda d: (d["end"] - d["start"]).dt.total_seconds() / 3600,
        week=lambda d: d["start"].dt.tz_convert("Europe/Berlin").dt.strftime("%G-W%V"),
        due=lambda d: d["hours"] * d["project"].map(rates),
    )
    .groupby(["week", "project"])[["hours", "due"]]
    .sum()
)
weekly.to_csv("weekly.csv", float_format="%.2f")
print(Path("weekly.csv").read_text(), end="")
print(f"Total due: {weekly['due'].sum():.2f}")
