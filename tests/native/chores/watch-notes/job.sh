#!/bin/bash
# Refresh the local copy of the shared notes and show what changed.
set -euo pipefail
base=${API_URL:?API_URL is required}
copy=cache/notes.txt

opts=(--quiet --tries=2 --timeout=10)
[[ -n ${API_TOKEN:-} ]] && opts+=(--header="Authorization: Bearer $API_TOKEN")

new=$(mktemp cache/.download.XXXXXX)
trap 'rm -f "$new"' EXIT
wget "${opts[@]}" -O "$new" "$base/old"   # the bookmark redirects

if cmp -s "$copy" "$new"; then
  echo "notes unchanged"
else
  echo "notes changed:"
  diff -u --label before --label after "$copy" "$new" || true
  gzip -nc "$copy" > "$copy.prev.gz"
  chmod 644 "$new"
  mv "$new" "$copy"
fi
sha256sum "$copy"
