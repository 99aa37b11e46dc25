#!/bin/sh
# Rotate logs longer than a line limit; compress them in parallel.
set -eu
limit=100
while getopts l: o; do
  case "$o" in
    l) limit=$OPTARG ;;
    *) exit 2 ;;
  esac
done
shift $((OPTIND - 1))
dir=${1:-logs}

mkdir .rotate.lock 2>/dev/null || { echo "already running" >&2; exit 1; }
trap 'rmdir .rotate.lock' EXIT

pids=
for f in "$dir"/*.log; do
  lines=$(wc -l < "$f")
  if [ "$lines" -le "$limit" ]; then
    echo "keep   $f ($lines lines)"
    continue
  fi
  for n in 2 1; do
    if [ -f "$f.$n.gz" ]; then mv "$f.$n.gz" "$f.$((n + 1)).gz"; fi
  done
  cp -p "$f" "$f.1"
  : > "$f"
  gzip -n "$f.1" &
  pids="$pids $!"
  echo "rotate $f ($lines lines)"
done
for p in $pids; do wait "$p"; done

find "$dir" -name '*.gz' -exec gzip -t {} +
for z in "$dir"/*.gz; do
  echo "$z holds $(zcat "$z" | wc -l) lines"
done
