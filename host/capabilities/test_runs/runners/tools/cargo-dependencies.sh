# Builds a project's downloaded dependencies, in a folder that has its manifests and none of its code.
. "$SUBHARNESS_TOOLS/cargo-toolchain.sh"
cargo tree --workspace >/dev/null || exit
RUSTC_WRAPPER=$SUBHARNESS_TOOLS/rustc-for-dependencies.sh cargo build --workspace --tests --keep-going
# The workspace's own crates were refused, so that always fails.
exit 0
