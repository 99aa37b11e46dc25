#!/usr/bin/env python3
"""Compare the package lists collected from each host, using the usual Unix tools."""

import glob
import os
import shutil
import subprocess
import sys

ENV = {**os.environ, "LC_ALL": "C"}


def main():
    if missing := [tool for tool in ("wc", "cut", "sort", "uniq", "grep") if not shutil.which(tool)]:
        sys.exit(f"missing tools: {', '.join(missing)}")
    files = sorted(glob.glob("hosts/*.txt"))

    for line in subprocess.check_output(["wc", "-l", *files], text=True, env=ENV).splitlines():
        count, name = line.split()
        print(f"{os.path.basename(name).removesuffix('.txt')}: {count} packages")

    # cut | sort | uniq -c
    cut = subprocess.Popen(["cut", "-d", " ", "-f1", *files], stdout=subprocess.PIPE)
    sort = subprocess.Popen(["sort"], stdin=cut.stdout, stdout=subprocess.PIPE, env=ENV)
    cut.stdout.close()
    counts = subprocess.check_output(["uniq", "-c"], stdin=sort.stdout, text=True)
    sort.stdout.close()
    if cut.wait() or sort.wait():
        sys.exit("pipeline failed")
    common = [name for n, name in map(str.split, counts.splitlines()) if int(n) == len(files)]
    print("On every host:", ", ".join(common))

    for package in [*common, "telnet"]:
        found = subprocess.run(["grep", "-h", f"^{package} ", *files], capture_output=True, text=True)
        if found.returncode == 1:
            print(f"{package}: not installed anywhere")
            continue
        found.check_returncode()
        ordered = subprocess.run(
            ["sort", "-uV"], input=found.stdout, stdout=subprocess.PIPE, text=True, check=True, env=ENV
        )
        print(f"{package}:", " < ".join(ordered.stdout.split()[1::2]))

    with open("all-packages.txt", "w") as out:
        subprocess.run("cat hosts/*.txt | sort -u", shell=True, stdout=out, check=True, env=ENV)
    print("Checksum of the merged list:", flush=True)
    subprocess.run(["sha256sum", "all-packages.txt"], check=True)


if __name__ == "__main__":
    main()
