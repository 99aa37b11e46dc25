#!/bin/sh
# Unpack the weekly delivery, check its manifest, and import what passes.
set -eu
bundle=${1:?usage: job.sh BUNDLE.tar.gz}
here=$(pwd)
tmp=$(mktemp -d)
trap 'rm -rf "$tmp"' EXIT INT TERM

gzip -t "$bundle"
tar -xzf "$bundle" -C "$tmp" --strip-components=1
(cd "$tmp" && LC_ALL=C sha256sum -c SHA256SUMS 2>/dev/null) > "$tmp/result" || true
[ -s "$tmp/result" ] || { echo "no usable manifest" >&2; exit 1; }

while IFS=: read -r name verdict; do
  if [ "$verdict" = " OK" ]; then
    install -D -m 644 "$tmp/$name" "$here/imported/$name"
    echo "imported $name ($(sed 1d "$tmp/$name" | wc -l) rows)"
  else
    echo "rejected $name: checksum does not match"
  fi
done < "$tmp/result"
