# Shared helpers; source this file.
log() { printf '[backup] %s\n' "$*" >&2; }
die() { log "error: $*"; exit 1; }
need() {
  local tool
  for tool; do command -v "$tool" >/dev/null 2>&1 || die "$tool is not installed"; done
}
