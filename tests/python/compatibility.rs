//! Scripts that were written for CPython, run by `uv run` and by the host, side by side.

use crate::fixture::alike::{Job, entries_of, listed};
use crate::fixture::*;
use rayon::prelude::*;
use serde_json::json;
use std::fs;
use std::path::Path;

/// The one chore that cannot run, and what it is told.
const NEEDS_LZMA: (&str, &str) = ("archive-old-logs", "lzma cannot work in subharness");

#[test]
#[ignore = "needs Python and a package index"]
fn chores_print_what_they_print_natively() {
    let chores = entries_of("python/chores");
    assert_eq!(chores.len(), 20);
    chores.par_iter().for_each(|chore| {
        let how = serde_json::from_slice(&fs::read(chore.join("chore.json")).unwrap()).unwrap();
        let job = Job::new(chore, how);
        if chore.ends_with(NEEDS_LZMA.0) {
            job.in_the_sandbox().exits(2).says(NEEDS_LZMA.1);
        } else {
            job.assert_alike(chore);
        }
    });
}

#[test]
#[ignore = "needs Python and a package index"]
fn each_package_does_what_the_docs_say() {
    let working = listed("docs/reference/python.md", "Work");
    let native = listed("docs/reference/python.md", "Need `--native`");
    assert_eq!(working.len() + native.len(), entries_of("python/packages").len());
    let job_for = |name: &str| {
        let file = root().join(format!("tests/python/packages/use_{}.py", name.replace('-', "_")));
        let takes_a_url = fs::read_to_string(&file).unwrap().contains("sys.argv[1]");
        let args = if takes_a_url { json!(["{URL}"]) } else { json!([]) };
        Job::new(&file, json!({ "args": args, "uses": ["write", "write:.env", "web"] }))
    };

    working.par_iter().for_each(|name| job_for(name).assert_alike(Path::new(name)));
    native.par_iter().for_each(|name| {
        job_for(name).in_the_sandbox().exits(2).says("needs native code").says("--native");
        job_for(name).with_native_code().assert_alike(Path::new(name));
    });
}

#[test]
#[ignore = "needs Python"]
fn threads_times_commands_and_endings_are_as_in_cpython() {
    for script in entries_of("python/alike") {
        Job::new(&script, json!({ "args": [], "uses": ["write", "shell"] })).assert_alike(&script);
    }
    let times = root().join("tests/python/alike/times.py");
    for zone in ["UTC", "America/St_Johns", "AAA3BBB,M3.2.0,M11.1.0"] {
        Job::new(&times, json!({ "args": [], "uses": [], "env": { "TZ": zone } }))
            .assert_alike(&times);
    }
}
