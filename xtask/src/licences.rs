//! Every dependency must be usable under licences that ask only for a notice.

use anyhow::{Result, ensure};
use std::collections::BTreeSet;
use std::process::Command;

const ACCEPTED: [&str; 14] = [
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
    // Its terms bind only changes to its own files.
    "MPL-2.0",
];

fn is_accepted(licence: &str) -> bool {
    spdx::Expression::parse_mode(licence, spdx::ParseMode::LAX).is_ok_and(|expression| {
        expression
            .evaluate(|wanted| wanted.license.id().is_some_and(|id| ACCEPTED.contains(&id.name)))
    })
}

pub fn check() -> Result<()> {
    let (mut checked, mut refused) = (0, BTreeSet::new());
    for workspace in [".", "guests"] {
        let mut cargo = Command::new("cargo");
        cargo.args([
            "tree",
            "--locked",
            "--workspace",
            "--all-features",
            "--edges=normal,build",
            "--prefix=none",
            "--format={l}|{p}",
        ]);
        let listed = cargo.current_dir(workspace).output()?;
        ensure!(listed.status.success(), "{}", String::from_utf8_lossy(&listed.stderr));
        for (licence, package) in
            String::from_utf8(listed.stdout)?.lines().filter_map(|line| line.split_once('|'))
        {
            checked += 1;
            // These name a file in place of a licence, and the file is MIT's.
            let is_temporals = licence.is_empty() && package.starts_with("temporalio-");
            if !is_temporals && !is_accepted(licence) {
                refused.insert(format!("{}: `{licence}`", package.trim_end_matches(" (*)")));
            }
        }
    }
    ensure!(checked > 0 && refused.is_empty(), "these licences are not accepted: {refused:#?}");
    Ok(())
}
