#!/bin/bash
# List files with identical content. Nothing is deleted.
set -eo pipefail
export LC_ALL=C
[ $# -gt 0 ] || set -- .

find "$@" -type f ! -empty -print0 |
  xargs -0 -r -n 1 -P 4 sha256sum |
  sort |
  awk '{
    hash = $1; path = substr($0, 67)
    if (hash != prev) { prev = hash; first = path; shown = 0; next }
    if (!shown++) printf "%s\n  keep  %s\n", substr(hash, 1, 12), first
    print "  extra " path; extra++
  }
  END { printf "%d redundant file(s)\n", extra }'
