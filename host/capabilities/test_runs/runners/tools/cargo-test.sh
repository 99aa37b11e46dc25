# Runs `cargo test` with the host's runner. The first argument is `--locked` or `--offline`, and the
# rest name tests.
mode=$1
shift
if [ -n "$SUBHARNESS_BUILT" ] && [ -d "$SUBHARNESS_BUILT/target" ]; then
  [ -e "$CARGO_TARGET_DIR" ] || cp -a "$SUBHARNESS_BUILT/target" "$CARGO_TARGET_DIR" || exit 126
  # A dependency is fresh only while its source is where it was built from.
  export CARGO_HOME="$SUBHARNESS_BUILT/home/.cargo"
fi
. "$SUBHARNESS_TOOLS/cargo-toolchain.sh"

# The command line wins over a `runner` in the workspace's own Cargo settings.
runner="target.$host.runner='$SUBHARNESS_TOOLS/cargo-runner.sh'"
cargo test --workspace --no-fail-fast "$mode" --config "$runner" -- "$@"
status=$?
if [ $status != 0 ] && ! why=$(cargo tree --workspace "$mode" 2>&1 >/dev/null); then
  printf %s "$why" >"$SUBHARNESS_REPORTS/unstarted"
fi
sed -n 's/^\([^/#].*\):$/\1/p' "$CARGO_TARGET_DIR"/debug/deps/*.d "$CARGO_TARGET_DIR"/debug/build/*/*.d \
  "$CARGO_TARGET_DIR"/debug/examples/*.d 2>/dev/null | sed "s|^|$PWD/|" >"$SUBHARNESS_REPORTS/loaded"
exit $status
