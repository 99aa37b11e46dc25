set -euo pipefail
export GIT_AUTHOR_DATE=2024-03-01T10:00:00Z GIT_COMMITTER_DATE=2024-03-01T10:00:00Z
for name in blog dotfiles recipes; do
  git init -q -b main "repos/$name"
  printf '# %s\nfirst draft\n' "$name" > "repos/$name/README.md"
  git -C "repos/$name" add -A
  git -C "repos/$name" -c user.name="Dev One" -c user.email=dev@example.invalid commit -qm "Start $name"
done
sed -i 's/first/second/' repos/blog/README.md
echo "unfinished" > repos/blog/draft.md
git -C repos/recipes checkout -qb soups
echo "lentils, onion, water" > repos/recipes/soup.md
git -C repos/recipes add soup.md
