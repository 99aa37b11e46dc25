#!/usr/bin/env bash
# Page through the inventory API and save it as CSV.
set -euo pipefail
: "${API_URL:?set API_URL}" "${API_TOKEN:?set API_TOKEN}"

out=items.csv
while getopts o: opt; do
  case $opt in o) out=$OPTARG ;; *) exit 2 ;; esac
done

all=$(mktemp)
trap 'rm -f "$all"' EXIT

page=1
while [[ $page != null ]]; do
  echo "fetching page $page" >&2
  body=$(curl -fsS --retry 2 --max-time 15 \
    -H "Authorization: Bearer $API_TOKEN" -H 'Accept: application/json' \
    "${API_URL%/}/items?page=$page")
  jq -c '.items[]' <<<"$body" >> "$all"
  page=$(jq -r .next <<<"$body")
done

mkdir -p "$(dirname "$out")"
{ echo id,name,size; jq -r '[.id, .name, .size] | @csv' "$all"; } > "$out"
jq -rs '"\(length) items, total size \(map(.size) | add), largest \(max_by(.size).name)"' "$all"
cat "$out"
