#!/usr/bin/env bash
# Archive notes/, prove that the archive restores, and record its checksum.
set -Eeuo pipefail
SCRIPT_DIR="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
# shellcheck source=lib.sh
source "$SCRIPT_DIR/lib.sh"
cd "$SCRIPT_DIR/.."

need tar gzip sha256sum diff
label=${1:?usage: job.sh LABEL}
archive="backups/notes-$label.tar.gz"
scratch=$(mktemp -d "${TMPDIR:-/tmp}/restore.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

umask 077
mkdir -p backups
log "packing $archive"
tar --sort=name --mtime='2024-01-01 00:00Z' --owner=0 --group=0 --numeric-owner \
    --mode='u=rwX,go=rX' --exclude='*.swp' -cf - notes | gzip -9n > "$archive"

tar -xzf "$archive" -C "$scratch"
diff -r -x '*.swp' notes "$scratch/notes" || die "the restore differs from the source"
sha256sum "$archive" > "$archive.sha256"

tar -tzf "$archive"
sha256sum -c "$archive.sha256"
