#!/usr/bin/env bash
# Summarise an access log read from stdin.
set -euo pipefail
export LC_ALL=C

top=5 slow=1000
while getopts ':n:s:' opt; do
  case $opt in
    n) top=$OPTARG ;;
    s) slow=$OPTARG ;;
    *) echo "usage: job.sh [-n TOP] [-s MS] < access.log" >/dev/stderr; exit 2 ;;
  esac
done

log=$(mktemp)
trap 'rm -f "$log"' EXIT
grep -v '^#' /dev/stdin > "$log"
echo "read $(wc -l < "$log") requests" >/dev/stderr

echo "Top $top paths"
awk '{ sub(/\?.*/, "", $3); print $3 }' "$log" | sort | uniq -c | sort -k1,1nr -k2 | sed -n "1,${top}p"
echo "Status classes"
awk '{ n[substr($4,1,1) "xx"]++ } END { for (k in n) printf "  %s %d\n", k, n[k] }' "$log" | sort
echo "Slower than ${slow}ms"
awk -v ms="$slow" '$5 > ms { printf "  %s %s (%dms)\n", $2, $3, $5 }' "$log"
