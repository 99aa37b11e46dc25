//! The engine of the JavaScript runtime. It is QuickJS, with functions for whatever the library in
//! `sdk/js` cannot do, or do fast enough, in JavaScript.
//!
//! The host gives it that library once, and keeps a snapshot of its memory. So nothing that runs
//! before `run` may call the host.

mod calls;
mod compression;
mod engine;
mod files;
mod hashes;
mod locales;
mod modules;
#[allow(unsafe_code)]
mod raw;
mod signatures;
mod split;
mod system;
mod text;
mod time_zones;
mod typescript;
mod urls;
mod values;
mod verdicts;
mod web;

#[allow(unsafe_code, clippy::undocumented_unsafe_blocks)]
mod bindings {
    wit_bindgen::generate!({
        path: "../../../wit",
        inline: "
            package subharness:engine;
            world engine {
                include subharness:host/capabilities@1.0.0;
                import subharness:host/runtime@1.0.0;
                export subharness:host/script@1.0.0;
                export subharness:host/job@1.0.0;
            }
        ",
        world: "subharness:engine/engine",
        generate_all,
        disable_run_ctors_once_workaround: true,
    });
    use super::Exports;
    export!(Exports);
}

use bindings::exports::subharness::host::{job, script};
use bindings::subharness::host;
use host::types::Ending;

struct Exports;

impl script::Guest for Exports {
    fn run(file: String, source: String, input: String) -> Ending {
        engine::run("runScript", vec![file, source, input])
    }
}

impl job::Guest for Exports {
    fn run(input: String) -> Ending {
        engine::run("runProject", vec![input])
    }
}
