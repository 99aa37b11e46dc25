//! The script runtimes that `cargo xtask dist` puts inside the command.

use subharness::PackedRuntime;

#[cfg(packs_runtimes)]
pub static ALL: &[PackedRuntime] = &[
    PackedRuntime {
        language: subharness::Language::Python,
        blake3: include_bytes!(concat!(env!("RUNTIMES_TO_PACK"), "/python.blake3")),
        gzipped: include_bytes!(concat!(env!("RUNTIMES_TO_PACK"), "/python.wasm.gz")),
    },
    PackedRuntime {
        language: subharness::Language::JavaScript,
        blake3: include_bytes!(concat!(env!("RUNTIMES_TO_PACK"), "/js.blake3")),
        gzipped: include_bytes!(concat!(env!("RUNTIMES_TO_PACK"), "/js.wasm.gz")),
    },
];

/// A build from source has none, since making one takes a command that has been built.
#[cfg(not(packs_runtimes))]
pub static ALL: &[PackedRuntime] = &[];
