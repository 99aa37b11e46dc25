"""Writes small files into a folder, whether or not they are there."""

import os
import sys

folder = sys.argv[1]
count = int(sys.argv[2])
for number in range(count):
    with open(os.path.join(folder, f"{number}.txt"), "w") as file:
        file.write(f"{sys.argv[3]} {number}\n" * 10)
print(count, "written")
