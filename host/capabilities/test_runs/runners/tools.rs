//! The host's own scripts, which start the runners or are loaded by them.

use crate::capabilities::files::workspace::TemporaryFolder;
use crate::capabilities::process::NODE_MEMORY;
use crate::rules::path::WorkPath;
use std::io;
use std::os::unix::fs::PermissionsExt;

const PACKAGE_MANAGER: &str = include_str!("tools/bin/package-manager");

const TOOLS: [(&str, &str); 17] = [
    ("bin/node", include_str!("tools/bin/node")),
    ("bin/pnpm", PACKAGE_MANAGER),
    ("bin/yarn", PACKAGE_MANAGER),
    ("cargo-dependencies.sh", include_str!("tools/cargo-dependencies.sh")),
    ("cargo-runner.sh", include_str!("tools/cargo-runner.sh")),
    ("cargo-test.sh", include_str!("tools/cargo-test.sh")),
    ("cargo-toolchain.sh", include_str!("tools/cargo-toolchain.sh")),
    ("go-dependencies.sh", include_str!("tools/go-dependencies.sh")),
    ("go-runner.sh", include_str!("tools/go-runner.sh")),
    ("node-hooks.cjs", include_str!("tools/node-hooks.cjs")),
    ("node-memory.cjs", NODE_MEMORY),
    ("node-reporter.mjs", include_str!("tools/node-reporter.mjs")),
    ("rustc-for-dependencies.sh", include_str!("tools/rustc-for-dependencies.sh")),
    ("sitecustomize.py", include_str!("tools/sitecustomize.py")),
    ("subharness_events.py", include_str!("tools/subharness_events.py")),
    ("subharness_report.py", include_str!("tools/subharness_report.py")),
    ("subharness_unittest.py", include_str!("tools/subharness_unittest.py")),
];

/// A folder of them, which tests are to read and not change.
pub fn lay_out() -> io::Result<TemporaryFolder> {
    let folder = TemporaryFolder::new()?;
    for (name, source) in TOOLS {
        let path = folder.write(&WorkPath::ROOT.child(name), source)?;
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o500))?;
    }
    Ok(folder)
}
