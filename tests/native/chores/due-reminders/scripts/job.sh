#!/usr/bin/env bash
# Draft reminders for overdue loans (JSON lines on stdin). Nothing is sent.
set -euo pipefail
cd "$(dirname "$0")/.."

today= out=outbox
while [[ $# -gt 0 ]]; do
  case $1 in
    --as-of) today=$2; shift 2 ;;
    --out=*) out=${1#*=}; shift ;;
    *) echo "unknown option: $1" >&2; exit 2 ;;
  esac
done
: "${today:?--as-of YYYY-MM-DD is required}"
epoch() { date -u -d "$1" +%s; }

mkdir -p "$out"
jq -r --arg today "$today" 'select((.returned | not) and .due < $today) | [.member, .item, .due] | @tsv' |
  sort -t $'\t' -k3,3 |
  while IFS=$'\t' read -r member item due; do
    days=$(( ($(epoch "$today") - $(epoch "$due")) / 86400 ))
    cat > "$out/$member.txt" <<EOF
Subject: ${item^} is overdue

Hello $member,
The $item was due on $due, $days days ago. Please bring it back this week.
EOF
    printf '%-10s %-14s %3d days late\n' "$member" "$item" "$days"
  done
echo "$(find "$out" -name '*.txt' | wc -l) draft(s) in $out/"
