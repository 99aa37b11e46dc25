# /// script
# requires-python = ">=3.11"
# dependencies = ["matplotlib"]
# ///
"""Chart monthly electricity use from the meter readings."""
import csv
import struct
from datetime import date
from itertools import pairwise
from pathlib import Path

import matplotlib

matplotlib.use("Agg")
import matplotlib.pyplot as plt

HERE = Path(__file__).parent

with open(HERE / "readings.csv", newline="") as f:
    readings = [(date.fromisoformat(r["date"]), int(r["kwh"])) for r in csv.DictReader(f)]
usage = {f"{a[0]:%Y-%m}": b[1] - a[1] for a, b in pairwise(readings)}
mean = sum(usage.values()) / len(usage)

fig, ax = plt.subplots(figsize=(8, 4), layout="tight")
ax.bar_label(ax.bar(list(usage), list(usage.values()), color="tab:orange"))
ax.axhline(mean, linestyle="--", color="gray", label="average")
ax.set(title="Electricity use", ylabel="kWh")
ax.legend()

out = HERE / "charts" / "usage.png"
out.parent.mkdir(exist_ok=True)
fig.savefig(out, dpi=100)
plt.close(fig)

width, height = struct.unpack(">II", out.read_bytes()[16:24])
print(f"Saved {out.relative_to(HERE)}: {width}x{height}, {len(ax.patches)} bars")
print(f"Average {mean:.1f} kWh, highest in {max(usage, key=usage.get)}")
