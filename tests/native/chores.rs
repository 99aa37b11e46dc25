//! Scripts that a model wrote without knowing of the project, run with no sandbox, confined, and in a
//! preview.

use super::api::Api;
use super::run;
use crate::fixture::alike::entries_of;
use crate::fixture::*;
use rayon::prelude::*;
use serde::Deserialize;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

const TRUSTING: [&str; 3] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];
/// With this argument a chore sends a POST, which no preview does.
const SENDS: &str = "ask";

#[derive(Deserialize)]
struct Chore {
    script: String,
    args: Vec<String>,
    stdin: Option<String>,
    web: bool,
}

fn chores(are_for_the_shell: bool) -> Vec<(PathBuf, Chore)> {
    let mut chores = Vec::new();
    for folder in entries_of("native/chores") {
        let chore: Chore =
            serde_json::from_slice(&fs::read(folder.join("chore.json")).unwrap()).unwrap();
        if chore.script.ends_with(".sh") == are_for_the_shell {
            chores.push((folder, chore));
        }
    }
    chores
}

impl Chore {
    fn with_no_sandbox(&self, home: &Fixture) -> String {
        let mut command = home.process("node");
        if self.script.ends_with(".sh") {
            let is_for_sh = home.read(&self.script).starts_with("#!/bin/sh");
            command = home.process(if is_for_sh { "sh" } else { "bash" });
        } else if self.script.ends_with(".py") {
            command = home.process(tools("venv/bin/uv"));
            command.args(["run", "--quiet", "--no-project", "--python", "python3"]);
        }
        command.arg(&self.script).args(&self.args).current_dir(home.path("../bare"));
        if self.web {
            // The installers must still trust the index.
            let system = std::env::var("SSL_CERT_FILE")
                .unwrap_or("/etc/ssl/certs/ca-certificates.crt".into());
            home.sh(&format!("cat '{system}' ../home/ca.pem > ../all.pem"));
            home.write("../wgetrc", format!("ca_certificate = {}", home.absolute("../all.pem")));
            command.envs(TRUSTING.map(|name| (name, home.path("../all.pem"))));
            command
                .env("CURL_CA_BUNDLE", home.path("../all.pem"))
                .env("WGETRC", home.path("../wgetrc"));
        }
        if let Some(file) = &self.stdin {
            command.stdin(File::open(home.path(file)).unwrap());
        }
        Ran::of(command.spawn().unwrap()).exits(0).stdout
    }

    fn confined(&self, home: &Fixture, api: &Api, flags: &[&str]) -> Ran {
        let mut command =
            run(home, &self.script, &["bash"]).with(&["--yes", "--native"]).with(flags);
        if self.web {
            command = api.allowed_in(command);
        }
        if let Some(file) = &self.stdin {
            command = command.with(&["--stdin", file]);
        }
        command.with(&["--"]).with(&Vec::from_iter(self.args.iter().map(String::as_str))).run()
    }

    fn assert_alike(&self, folder: &Path) {
        let (home, api) = Api::start(Fixture::new().online().env("LC_ALL", "C.UTF-8"));
        home.sh(&format!(
            "cp -R '{}/.' .; [ ! -e setup.sh ] || bash setup.sh; cp -a . ../bare",
            folder.display()
        ));
        let beside = Path::new(&self.script).with_file_name("package.json");
        if folder.join(&beside).exists() {
            let install = "npm install --ignore-scripts --no-audit --no-fund --prefer-offline";
            home.sh(&format!("cd ../bare/$(dirname {}); {install}", beside.display()));
        }
        let expected = self.with_no_sandbox(&home);
        assert!(!expected.is_empty(), "{} printed nothing", folder.display());

        let before = home.tree("");
        let previewed = self.confined(&home, &api, &["--preview"]);
        assert_eq!(home.tree(""), before, "{}", folder.display());
        let mut runs = vec![self.confined(&home, &api, &[])];
        if self.args.iter().any(|argument| argument == SENDS) {
            assert!(!previewed.stdout.is_empty() && expected.starts_with(&previewed.stdout));
            previewed.exits(2).says("a preview does nothing that cannot be taken back");
        } else {
            runs.push(previewed);
        }
        for ran in runs {
            let is_alike = ran.stdout == expected && !ran.stderr.contains("denied:");
            assert!(is_alike, "{}\n{ran}\nexpected: {expected}", folder.display());
            ran.exits(0);
        }
    }
}

#[test]
#[ignore = "needs Python, git, curl, wget and jq"]
fn shell_chores_print_what_they_print_with_no_sandbox() {
    let chores = chores(true);
    assert_eq!(chores.len(), 16);
    chores.par_iter().for_each(|(folder, chore)| chore.assert_alike(folder));
}

#[test]
#[ignore = "needs Python, Node.js and a package index"]
fn chores_with_native_packages_print_what_they_print_with_no_sandbox() {
    let chores = chores(false);
    assert_eq!(chores.len(), 11);
    chores.par_iter().for_each(|(folder, chore)| chore.assert_alike(folder));
}
