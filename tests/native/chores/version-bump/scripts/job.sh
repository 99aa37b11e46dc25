#!/usr/bin/env bash
# Prepare a version bump in a throwaway clone and save it as a patch.
set -euo pipefail
ROOT=$(cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd -P)
part=${1:-patch}

work=$(mktemp -d)
cleanup() { cd "$ROOT"; rm -rf -- "$work"; }
trap cleanup EXIT

git clone --quiet "$ROOT/upstream" "$work/clone"
cd "$work/clone"
git config user.name "Release Bot"
git config user.email bot@example.invalid

IFS=. read -r major minor patch < <(jq -r .version package.json)
case $part in
  major) new="$((major + 1)).0.0" ;;
  minor) new="$major.$((minor + 1)).0" ;;
  patch) new="$major.$minor.$((patch + 1))" ;;
  *) echo "unknown part: $part" >&2; exit 2 ;;
esac

git switch -qc "release/$new"
jq --arg v "$new" '.version = $v' package.json > "$work/package.json"
mv "$work/package.json" package.json
sed -i "s/^## Unreleased/## $new/" CHANGELOG.md

stamp=$(git log -1 --format=%cI)
GIT_AUTHOR_DATE=$stamp GIT_COMMITTER_DATE=$stamp git commit -qam "Release $new"

mkdir -p "$ROOT/patches"
git format-patch -1 --no-signature --stdout > "$ROOT/patches/release-$new.patch"
git --no-pager log --format='%an: %s'
git --no-pager diff --stat HEAD~1
echo "saved patches/release-$new.patch"
