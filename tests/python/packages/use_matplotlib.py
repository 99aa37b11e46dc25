# /// script
# dependencies = ["matplotlib==3.11.2"]
# ///
from pathlib import Path

import matplotlib.pyplot as plt

figure, axes = plt.subplots(figsize=(4, 3), layout="constrained")
axes.plot([1, 2, 3, 4], [1, 4, 9, 16], marker="o", label="squares")
axes.bar([1, 2, 3, 4], [2, 4, 6, 8], color="orange", label="doubles")
axes.set(title="Growth", xlabel="n", ylabel="value", ylim=(0, 20))
legend = axes.legend()
figure.savefig("growth.png", dpi=100)
figure.savefig("growth.svg")
print([text.get_text() for text in legend.get_texts()], axes.get_yticks().tolist())
print(plt.imread("growth.png").shape, "<svg" in Path("growth.svg").read_text(encoding="utf-8"))
plt.close(figure)
