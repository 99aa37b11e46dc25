#!/bin/bash
# Draft release notes from the commits since the last tag.
set -euo pipefail
repo=${1:-project}
g() { git -C "$repo" --no-pager "$@"; }

last=$(g describe --tags --abbrev=0)
declare -A title=([feat]=Features [fix]=Fixes [docs]=Documentation)

{
  echo "# Changes since $last"
  for kind in feat fix docs; do
    mapfile -t lines < <(g log --reverse --format=%s "$last..HEAD" | sed -nE "s/^$kind(\([^)]*\))?: /- /p")
    ((${#lines[@]})) || continue
    printf '\n## %s\n' "${title[$kind]}"
    printf '%s\n' "${lines[@]}"
  done
  printf '\n## Contributors\n'
  g shortlog -sn "$last..HEAD"
  echo
  g diff --shortstat "$last" HEAD
} | tee RELEASE_NOTES.md
