# /// script
# requires-python = ">=3.11"
# dependencies = ["openpyxl==3.1.5"]
# ///
"""Combine monthly expense CSVs into one formatted Excel workbook."""

import argparse
import csv
from datetime import date
from pathlib import Path

from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font, PatternFill


def add_month(workbook: Workbook, path: Path) -> None:
    sheet = workbook.create_sheet(path.stem)
    sheet.append(["Date", "Category", "Item", "Amount"])
    with path.open(newline="", encoding="utf-8") as f:
        for row in csv.DictReader(f):
            day = date.fromisoformat(row["date"])
            sheet.append([day, row["category"], row["item"], float(row["amount"])])
    sheet.append([None, None, "Total", f"=SUM(D2:D{sheet.max_row})"])

    for cell in sheet[1]:
        cell.font = Font(bold=True, color="FFFFFF")
        cell.fill = PatternFill("solid", fgColor="305496")
        sheet.column_dimensions[cell.column_letter].width = 18
    for cell in sheet["D"][1:]:
        cell.number_format = '#,##0.00 "€"'
    sheet.freeze_panes = "A2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    workbook = Workbook()
    workbook.remove(workbook.active)
    for path in sorted(args.folder.glob("*.csv")):
        add_month(workbook, path)
    args.output.parent.mkdir(parents=True, exist_ok=True)
    workbook.save(args.output)

    # Read it back as a sanity check.
    for sheet in load_workbook(args.output):
        *rows, footer = sheet.iter_rows(min_row=2, values_only=True)
        print(f"{sheet.title} ({sheet.dimensions}): {footer[3]} -> {sum(row[3] for row in rows):.2f}")
        for day, category, item, amount in rows:
            print(f"  {day:%d.%m.}  {category:<8} {item:<16} {amount:>7.2f}")


if __name__ == "__main__":
    main()
