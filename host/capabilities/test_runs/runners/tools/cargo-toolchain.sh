# rustup would download a missing component that the toolchain file names, which tests seldom need.
if ! about=$(cargo -vV 2>/dev/null); then
  channel=$(sed -n "s/^ *channel *= *[\"']\([^\"']*\).*/\1/p" rust-toolchain.toml rust-toolchain 2>/dev/null)
  default=$(cd / && rustup default 2>/dev/null)
  about=$(RUSTUP_TOOLCHAIN=${channel:-${default%% *}} cargo -vV) || exit 127
  export RUSTUP_TOOLCHAIN="${channel:-${default%% *}}"
fi
host=$(printf '%s\n' "$about" | sed -n 's/^host: //p')
# Each run builds the workspace's own crates from nothing.
export CARGO_INCREMENTAL=0
