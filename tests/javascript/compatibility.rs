//! Scripts that were written for Node, run by it and by the host, side by side.

use crate::fixture::alike::{Job, entries_of, listed};
use crate::fixture::*;
use rayon::prelude::*;
use serde_json::json;
use std::fs;
use std::path::Path;

const INSTALL: &str = "npm install --ignore-scripts --no-audit --no-fund --prefer-offline";

#[test]
#[ignore = "needs Node.js and a registry"]
fn chores_print_what_they_print_under_node() {
    let chores = entries_of("javascript/chores");
    assert_eq!(chores.len(), 20);
    chores.par_iter().for_each(|chore| {
        let how = serde_json::from_slice(&fs::read(chore.join("chore.json")).unwrap()).unwrap();
        let job = Job::new(chore, how);
        if job.home.has("package.json") {
            job.home.sh(&format!("cd ../native; {INSTALL}"));
        }
        job.assert_alike(chore);
    });
}

#[test]
#[ignore = "needs Node.js and a registry"]
fn each_package_does_what_the_docs_say() {
    let folder = root().join("tests/javascript/packages");
    let working = listed("docs/reference/javascript.md", "Work");
    let native = listed("docs/reference/javascript.md", "Need `--native`");
    let unusable =
        listed("docs/reference/javascript.md", "Need an install script, so cannot be used");
    assert_eq!(
        working.len() + native.len() + unusable.len() + 1,
        entries_of("javascript/packages").len()
    );
    let declared = fs::read(folder.join("package.json")).unwrap();
    let installed = Fixture::new().online().file("package.json", &declared);
    installed.sh(INSTALL);
    let job_for = |name: &str| {
        let names = ["mjs", "cjs"].map(|extension| format!("use_{name}.{extension}"));
        let main = names.iter().find(|main| folder.join(main).exists()).unwrap();
        let takes_a_url = fs::read_to_string(folder.join(main)).unwrap().contains("argv[2]");
        let args = if takes_a_url { json!(["{URL}"]) } else { json!([]) };
        let mut uses = vec!["write", "write:shop.env", "read:absent.env", "web"];
        if name == "execa" {
            uses.push("shell");
        }
        let job = Job::new(&folder.join(main), json!({ "main": main, "args": args, "uses": uses }));
        job.home.write("package.json", &declared);
        job.home.sh(&format!(
            "cp package.json ../native; ln -s '{}' ..",
            installed.absolute("node_modules")
        ));
        job
    };

    working.par_iter().for_each(|name| job_for(name).assert_alike(Path::new(name)));
    native.par_iter().for_each(|name| {
        let ran = job_for(name).in_the_sandbox().exits(2);
        ran.says(&format!("the package {name} needs native code")).says("--native");
        job_for(name).with_native_code().assert_alike(Path::new(name));
    });
    for name in unusable {
        job_for(&name).in_the_sandbox().exits(2).says("needs native code");
        job_for(&name).with_native_code().in_the_sandbox().exits(2).says("bindings file");
    }
}

#[test]
#[ignore = "needs Node.js"]
fn the_language_and_nodes_modules_are_as_in_node() {
    let keys =
        Fixture::new().sh(&format!("node '{}/tests/javascript/make-keys.mjs'", root().display()));
    let assert_alike = |name: &str, zone: &str| {
        let script = root().join(format!("tests/javascript/alike/{name}.mjs"));
        let how = json!({
            "main": "main.mjs", "args": [keys], "uses": ["write", "shell"], "env": { "TZ": zone },
        });
        Job::new(&script, how).assert_alike(&script);
    };

    for name in ["language", "files", "commands", "signatures", "locales", "modules", "tables"] {
        assert_alike(name, "Europe/Berlin");
    }
    for zone in ["UTC", "America/New_York", "Australia/Lord_Howe"] {
        assert_alike("language", zone);
    }
}

#[test]
#[ignore = "needs Node.js"]
fn what_the_runtime_lacks_throws_and_says_so() {
    let home = Fixture::new().scripting();
    for (source, why) in [
        (
            "new Date().toLocaleDateString('ja-JP-u-ca-japanese')",
            "The calendar japanese cannot work",
        ),
        ("(1).toLocaleString('is-IS')", "no data for the locale is-IS"),
        ("new Intl.DateTimeFormat().formatRange(0, 1)", "formatRange cannot work"),
        ("require('crypto').createCipheriv()", "crypto.createCipheriv cannot work"),
        ("require('zlib').gzipSync('', { strategy: 1 })", "`strategy` cannot work"),
        (
            "require('https').get('https://localhost', { rejectUnauthorized: false })",
            "`rejectUnauthorized` cannot work",
        ),
        ("require('fs').watch('.')", "fs.watch cannot work"),
    ] {
        home.write("job.js", source);
        super::run(&home, "job.js", &[]).run().exits(2).says(why);
    }
}
