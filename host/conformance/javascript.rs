//! The JavaScript guest: a main script, which borrows the user's runtime.

use std::io;
use std::os::unix::fs::symlink;
use std::path::Path;
use subharness::Home;

/// The script, with this manifest as its block.
pub fn script(manifest: &str) -> String {
    let lines: String = manifest.lines().map(|line| format!("// {line}\n")).collect();
    format!("// /// subharness\n{lines}// ///\n{}", include_str!("probe_script.mjs"))
}

/// The error says why the guest cannot run here.
pub fn check_set_up() -> io::Result<()> {
    let own = Home::from_env().map_err(io::Error::other)?;
    let mut runtimes = own.cache.join("runtimes").read_dir().into_iter().flatten().flatten();
    if !runtimes.any(|entry| entry.file_name().to_string_lossy().starts_with("js-")) {
        return Err(io::Error::other("it needs `subharness setup js`"));
    }
    Ok(())
}

/// Gives a trial's home the runtime.
pub fn share_with(home: &Path) -> io::Result<()> {
    let own = Home::from_env().map_err(io::Error::other)?;
    for name in ["runtimes", "compiled"] {
        symlink(own.cache.join(name), home.join("cache").join(name))?;
    }
    Ok(())
}
