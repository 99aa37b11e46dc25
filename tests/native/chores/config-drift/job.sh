#!/usr/bin/env bash
# Compare two JSON configs key by key.
set -euo pipefail
export LC_ALL=C
(($# == 2)) || { echo "usage: ${0##*/} A.json B.json" >/dev/stderr; exit 2; }

read -r -d '' FLATTEN <<'JQ' || true
paths(type != "object" and type != "array") as $p
| [($p | map(tostring) | join(".")), (getpath($p) | tojson)]
| join("\t")
JQ
flat() { jq -r "$FLATTEN" "$1" | sort; }
keys() { flat "$1" | cut -f1; }

echo "Only in $1:"
comm -23 <(keys "$1") <(keys "$2") | sed 's/^/  /'
echo "Only in $2:"
comm -13 <(keys "$1") <(keys "$2") | sed 's/^/  /'
echo "Different:"
join -t $'\t' <(flat "$1") <(flat "$2") | awk -F'\t' '$2 != $3 { print "  " $1 ": " $2 " -> " $3 }'

diff -u --label "$1" --label "$2" <(jq -S . "$1") <(jq -S . "$2") > drift.diff || [[ $? == 1 ]]
echo "Full diff in drift.diff ($(wc -l < drift.diff) lines)"
