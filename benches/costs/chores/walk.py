"""Walks a folder, and reads every file in it."""

import os
import sys

count = 0
size = 0
for folder, _, names in os.walk(sys.argv[1]):
    for name in names:
        with open(os.path.join(folder, name)) as file:
            size += len(file.read())
        count += 1
print(count, "files of", size, "bytes")
