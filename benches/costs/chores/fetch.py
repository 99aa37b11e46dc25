"""Fetches numbered pages, one after another."""

import sys
import urllib.request

count = int(sys.argv[2])
size = 0
for number in range(count):
    with urllib.request.urlopen(f"{sys.argv[1]}/{number}") as response:
        size += len(response.read())
print(count, "pages of", size, "bytes")
