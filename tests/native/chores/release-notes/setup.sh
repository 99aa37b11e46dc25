set -euo pipefail
git init -q -b main project
cd project
day=0
commit() {
  day=$((day + 1))
  echo "$3" >> "$2"
  git add -A
  export GIT_AUTHOR_DATE="2024-03-0${day}T10:00:00Z" GIT_COMMITTER_DATE="2024-03-0${day}T10:00:00Z"
  git -c user.name="$1" -c user.email=dev@example.invalid commit -qm "$3"
}
commit "Dev One" app.txt "feat: first version"
git tag v1.0.0
commit "Dev Two" app.txt "feat(export): add CSV export"
commit "Dev One" app.txt "fix: handle empty lists"
commit "Dev Two" README.md "docs: explain the export"
commit "Dev Two" app.txt "chore: tidy imports"
