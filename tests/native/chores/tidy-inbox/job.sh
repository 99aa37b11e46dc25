#!/bin/bash
# File everything in inbox/ by type, under tidy names.
set -euo pipefail
cd "$(dirname "$0")"
. ./helpers.sh

dry=false
[[ ${1:-} == --dry-run ]] && dry=true

exec 3>>moves.log
count=0
while IFS= read -r -d '' file; do
  name=$(slug "${file##*/}")
  dest="sorted/$(bucket "$name")/$name"
  if [[ -e $dest ]]; then
    warn "$dest exists, leaving $file"
    continue
  fi
  if ! $dry; then
    mkdir -p "${dest%/*}"
    mv -- "$file" "$dest"
    chmod 644 "$dest"
    printf '%s\t%s\n' "$file" "$dest" >&3
  fi
  echo "$file -> $dest"
  ((++count))
done < <(find inbox -type f -print0 | LC_ALL=C sort -z)
exec 3>&-

$dry || find inbox -mindepth 1 -type d -empty -delete
echo "$count file(s) filed"
