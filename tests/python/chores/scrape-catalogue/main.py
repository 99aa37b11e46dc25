# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "beautifulsoup4==4.15.0",
#     "requests==2.34.2",
#     "tabulate==0.10.0",
# ]
# ///
"""Scrape the paginated shop catalogue into a table."""

import argparse
import csv
import re
from operator import itemgetter
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup
from tabulate import tabulate


def scrape(url):
    while url:
        response = requests.get(url, timeout=10)
        response.raise_for_status()
        soup = BeautifulSoup(response.text, "html.parser")
        print(f"Reading {soup.title.string}")
        for item in soup.select("#products > li.product"):
            price = re.sub(r"[^\d,]", "", item.select_one(".price").text).replace(",", ".")
            yield {
                "sku": item["data-sku"],
                "name": " ".join(item.h2.get_text().split()),
                "price": float(price),
                "in stock": "no" if "sold-out" in item["class"] else "yes",
            }
        link = soup.find("a", rel="next")
        url = urljoin(url, link["href"]) if link else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("--csv", help="also save the products to this file")
    args = parser.parse_args()

    products = sorted(scrape(urljoin(args.base_url, "/shop/index.html")), key=itemgetter("price"))
    print(tabulate(products, headers="keys", tablefmt="github", floatfmt=".2f"))
    if args.csv:
        with open(args.csv, "w", newline="", encoding="utf-8") as f:
            writer = csv.DictWriter(f, fieldnames=["sku", "name", "price", "in stock"])
            writer.writeheader()
            writer.writerows(products)


if __name__ == "__main__":
    main()
