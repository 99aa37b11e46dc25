set -euo pipefail
cp -r source delivery
(cd delivery && sha256sum *.csv > SHA256SUMS)
echo "B2,damaged in transit" >> delivery/returns.csv
mkdir -p incoming
tar --sort=name --mtime='2024-03-01 00:00Z' --owner=1000 --group=1000 --numeric-owner -czf incoming/week-09.tar.gz delivery
rm -r delivery
