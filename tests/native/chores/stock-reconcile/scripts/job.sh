#!/usr/bin/env bash
# Fetch the inventory pages in parallel and compare them with our ledger.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
ledger="$here/../data/ledger.json"
: "${API_URL:?}" "${API_TOKEN:?}"

tmp=$(mktemp -d -t reconcile.XXXXXX)
trap 'rm -rf "$tmp"' EXIT

fetch() {
  local code
  # The header goes in by config, which keeps the token out of the process list.
  code=$(curl -sS -m 15 -K - -G --data-urlencode "page=$1" \
    -o "$tmp/page-$1.json" -w '%{http_code}' "$API_URL/items" <<EOF
header = "Authorization: Bearer $API_TOKEN"
EOF
  )
  [[ $code == 200 ]] || { echo "page $1: HTTP $code" >/dev/stderr; return 1; }
}

pids=()
for page in $(seq 1 "${1:-3}"); do
  fetch "$page" &
  pids+=($!)
done
for pid in "${pids[@]}"; do wait "$pid"; done

jq -s '[.[].items[] | {key: .name, value: .size}] | from_entries' "$tmp"/page-*.json > "$tmp/remote.json"
jq -r --slurpfile ours "$ledger" '
  . as $remote | $ours[0] as $local
  | ($remote + $local | keys[]) as $k
  | if $local[$k] == null then "new      \($k) (\($remote[$k]))"
    elif $remote[$k] == null then "gone     \($k)"
    elif $remote[$k] != $local[$k] then "changed  \($k) \($local[$k]) -> \($remote[$k])"
    else empty end' "$tmp/remote.json" | tee "$here/../data/differences.txt"
echo "$(jq length "$tmp/remote.json") remote items checked"
