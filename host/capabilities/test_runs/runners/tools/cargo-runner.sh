#!/bin/sh
# Cargo starts each test binary through this. The binary lists its tests, then logs how each ends.
binary=$1
shift
case $binary in
"$CARGO_TARGET_DIR"/*) ;;
*) exec "$binary" "$@" ;; # a doc test, which rustdoc reports on
esac

report=$SUBHARNESS_REPORTS/${binary##*/}
# A binary with a harness of its own knows none of these flags. Only its exit status counts.
if ! grep -qF RUST_TEST_THREADS "$binary"; then
  exec "$binary" "$@" 1>&2
fi
"$binary" --list --format terse "$@" >"$report.list" || exit
"$binary" --logfile "$report.log" "$@" >"$report.out"
status=$?
cat "$report.out" 1>&2
exit $status
