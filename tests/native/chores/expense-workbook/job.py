#!/usr/bin/env python3
# /// script
# requires-python = ">=3.11"
# dependencies = ["pandas", "openpyxl"]
# ///
"""Turn the bank export into a workbook of spending per category and month."""
import argparse
import logging
from pathlib import Path

import pandas as pd
from categories import categorize

log = logging.getLogger("expenses")


def main():
    ap = argparse.ArgumentParser(description=__doc__)
    ap.add_argument("export", type=Path)
    ap.add_argument("-o", "--output", type=Path, default=Path("expenses.xlsx"))
    args = ap.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")

    raw = pd.read_csv(args.export, parse_dates=["date"])
    df = raw.drop_duplicates().copy()
    log.info("dropped %d duplicate rows", len(raw) - len(df))
    df["category"] = df["description"].map(categorize)
    df["month"] = df["date"].dt.strftime("%Y-%m")
    summary = df.pivot_table(index="category", columns="month", values="amount", aggfunc="sum", fill_value=0)

    args.output.parent.mkdir(parents=True, exist_ok=True)
    with pd.ExcelWriter(args.output, engine="openpyxl") as writer:
        summary.to_excel(writer, sheet_name="Summary", freeze_panes=(1, 1))
        df.to_excel(writer, sheet_name="Transactions", index=False)

    print(summary.to_string(float_format="{:.2f}".format))
    for name, sheet in pd.read_excel(args.output, sheet_name=None).items():
        print(f"{args.output.name} / {name}: {len(sheet)} rows")


if __name__ == "__main__":
    main()
