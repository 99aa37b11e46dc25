"""Adds up a CSV file's amounts by region."""

import csv
import sys

totals: dict[str, float] = {}
with open(sys.argv[1], newline="") as file:
    for row in csv.DictReader(file):
        totals[row["region"]] = totals.get(row["region"], 0) + float(row["amount"])
print(len(totals), "regions", f"{sum(totals.values()):.2f}")
