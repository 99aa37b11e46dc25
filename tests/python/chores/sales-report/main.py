#!/usr/bin/env python3
"""Summarise an order export by region and product."""

import argparse
import csv
import json
import logging
import statistics
from collections import Counter, defaultdict
from decimal import Decimal, InvalidOperation
from pathlib import Path

log = logging.getLogger(__name__)


def read_orders(path):
    with path.open(newline="", encoding="utf-8-sig") as f:
        reader = csv.DictReader(f)
        for row in reader:
            try:
                yield row | {"total": int(row["quantity"]) * Decimal(row["unit_price"])}
            except (ValueError, InvalidOperation):
                log.warning("%s:%d: skipping malformed order", path, reader.line_num)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("orders", type=Path)
    parser.add_argument("-o", "--output", type=Path, default=Path("summary.json"))
    parser.add_argument("--top", type=int, default=5)
    args = parser.parse_args()
    logging.basicConfig(format="%(levelname)s %(message)s")

    regions, products = defaultdict(list), Counter()
    for order in read_orders(args.orders):
        regions[order["region"]].append(order["total"])
        products[order["product"]] += order["total"]

    print(f"{'Region':<8}{'Orders':>7}{'Revenue':>11}{'Median':>10}")
    for region, totals in sorted(regions.items()):
        print(f"{region:<8}{len(totals):>7}{sum(totals):>11,.2f}{statistics.median(totals):>10.2f}")
    print()
    for rank, (product, total) in enumerate(products.most_common(args.top), 1):
        print(f"{rank}. {product}: €{total:,.2f} ({total / products.total():.1%})")

    summary = {"regions": {name: sum(totals) for name, totals in regions.items()}, "products": products}
    args.output.parent.mkdir(parents=True, exist_ok=True)
    with args.output.open("w", encoding="utf-8") as f:
        json.dump(summary, f, indent=2, sort_keys=True, ensure_ascii=False, default=str)
    print(f"Wrote {args.output}")


if __name__ == "__main__":
    main()
