# /// script
# dependencies = ["tabulate==0.10.0"]
# ///
from tabulate import tabulate

rows = [["bolt", 12, 0.25], ["washer", 300, 0.031], ["hinge", 4, 3.5]]
headers = ["item", "count", "price"]
print(tabulate(rows, headers=headers, floatfmt=".2f"))
print(tabulate(rows, headers=headers, tablefmt="github"))
print(tabulate(rows, headers=headers, tablefmt="grid", showindex=True))
