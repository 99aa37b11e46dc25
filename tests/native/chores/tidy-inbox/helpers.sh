warn() { echo "warning: $*" >/dev/stderr; }

slug() { tr '[:upper:]' '[:lower:]' <<<"$1" | sed -E 's/[^a-z0-9.]+/-/g; s/-\./\./g; s/^-//'; }

bucket() {
  case $1 in
    *.csv|*.tsv) echo sheets ;;
    *.md|*.txt)  echo text ;;
    *.ics)       echo calendar ;;
    *)           echo other ;;
  esac
}
