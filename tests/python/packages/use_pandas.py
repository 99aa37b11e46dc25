# /// script
# dependencies = ["pandas==3.1.2"]
# ///
from pathlib import Path

import pandas as pd

Path("sales.csv").write_text("day,item,count\n2024-01-05,bolt,12\n2024-01-20,nut,30\n2024-02-03,bolt,8\n")
sales = pd.read_csv("sales.csv", parse_dates=["day"])
sales = sales.merge(pd.DataFrame({"item": ["bolt", "nut"], "price": [0.25, 0.5]}), on="item")
sales["value"] = sales["count"] * sales["price"]
sales["month"] = sales["day"].dt.strftime("%Y-%m")
print(sales.groupby("item")[["count", "value"]].sum().to_string())
print(sales.pivot_table(index="month", columns="item", values="count", aggfunc="sum", fill_value=0).to_csv())
