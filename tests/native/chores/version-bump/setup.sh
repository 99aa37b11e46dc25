set -euo pipefail
export GIT_AUTHOR_DATE=2024-03-01T10:00:00Z GIT_COMMITTER_DATE=2024-03-01T10:00:00Z
git init -q -b main upstream
cd upstream
printf '{\n  "name": "sample-widget",\n  "version": "1.4.2"\n}\n' > package.json
printf '## Unreleased\n- Faster start\n\n## 1.4.2\n- Fix a typo\n' > CHANGELOG.md
git add -A
git -c user.name="Dev One" -c user.email=dev@example.invalid commit -qm "Start faster"
