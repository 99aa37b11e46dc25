#!/usr/bin/env bash
# End-of-day check: which checkouts still have uncommitted work?
set -uo pipefail
shopt -s nullglob

dirty=0 total=0
for gitdir in repos/*/.git; do
  dir=${gitdir%/.git}
  pushd "$dir" >/dev/null || continue
  total=$((total + 1))
  printf '%s [%s] last: %s\n' "${dir##*/}" "$(git branch --show-current)" "$(git log -1 --date=short --format='%ad %s')"
  changes=$(git status --porcelain) || exit 1
  if [[ -n $changes ]]; then
    dirty=$((dirty + 1))
    sed 's/^/    /' <<<"$changes"
    git diff --numstat HEAD | awk '{ a += $1; d += $2 } END { printf "    +%d -%d lines\n", a, d }'
  else
    echo "    clean"
  fi
  popd >/dev/null || exit 1
done
echo "$dirty of $total checkouts need attention"
