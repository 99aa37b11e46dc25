//! The JavaScript guest: a main script.

/// The script, with this manifest as its block.
pub fn script(manifest: &str) -> String {
    let lines: String = manifest.lines().map(|line| format!("// {line}\n")).collect();
    format!("// /// subharness\n{lines}// ///\n{}", include_str!("probe_script.mjs"))
}
