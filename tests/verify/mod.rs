//! `verify` as a gate on a change: what passes beside a base, and what does not.

mod javascript;
mod python;
mod rust;
mod workflow;

use crate::fixture::*;

fn committed(home: Fixture) -> Fixture {
    home.sh(
        "git init -q; git add .; git -c user.name=t -c user.email=t@example.com commit -qm base",
    );
    home
}

fn verify(home: &Fixture) -> Ran {
    home.json(&["verify", "--base", "HEAD"])
}

/// Makes a change with a shell line, holds `verify` to a verdict, and takes the change back.
fn after(home: &Fixture, change: &str, verdict: &str) -> Ran {
    home.sh(change);
    let ran = verify(home);
    assert_eq!(ran.verdict(), verdict, "after {change}:\n{}{}", ran.stdout, ran.stderr);
    home.sh("git checkout -q .; git clean -qfd");
    ran
}
