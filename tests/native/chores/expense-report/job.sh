#!/bin/sh
# Spending against budget for one month.
set -eu
cd "$(dirname "$0")"
LC_ALL=C; export LC_ALL

month=${1:?month as YYYY-MM}
mkdir -p reports

rows=$(awk -F, -v m="$month" '
  FNR == 1 { next }
  NR == FNR { budget[$1] = $2; next }
  index($1, m) == 1 { spent[$2] += $3 }
  END {
    for (c in budget)
      printf "| %s | %.2f | %.2f | %s |\n", c, spent[c], budget[c], (spent[c] > budget[c] ? "OVER" : "ok")
  }' budget.csv expenses.csv | sort)
total=$(grep "^$month" expenses.csv | awk -F, '{ t += $3 } END { printf "%.2f", t }')

tee "reports/$month.md" <<EOF
# Expenses for $month

| Category | Spent | Budget | Status |
|---|---|---|---|
$rows

Total: $total
EOF
