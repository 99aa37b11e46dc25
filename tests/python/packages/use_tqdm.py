# /// script
# dependencies = ["tqdm==4.70.2"]
# ///
from tqdm import tqdm

total = 0
with open("progress.log", "w", encoding="utf-8") as log:
    for number in tqdm(range(100), desc="Summing", file=log, bar_format="{desc}: {n_fmt}/{total_fmt}"):
        total += number * number
    with tqdm(total=50, desc="Copying", file=log, ncols=40, ascii=True, bar_format="{l_bar}{bar}|") as bar:
        for _ in range(5):
            bar.update(10)
print(total, bar.n)
with open("progress.log", encoding="utf-8") as log:
    print(log.read().splitlines()[-1])
