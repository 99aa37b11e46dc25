//! Scripts that were written for CPython, run by `uv run` and by the host, side by side.

use crate::fixture::*;
use rayon::prelude::*;
use serde_json::{Value, json};
use std::fs;
use std::path::{Path, PathBuf};

/// The one chore that cannot run, and what it is told.
const NEEDS_LZMA: (&str, &str) = ("archive-old-logs", "lzma cannot work in subharness");

fn entries_of(folder: &str) -> Vec<PathBuf> {
    let entries = root().join("tests/python").join(folder).read_dir().unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// It serves a folder, and gives a POST its own body back.
fn serving(site: PathBuf) -> Server {
    Server::new(move |seen, _| {
        if seen.method == "POST" {
            return Reply(
                200,
                vec![("content-type", "application/json".into())],
                seen.body.clone(),
            );
        }
        let path = seen.path.split('?').next().unwrap().replace("%20", " ");
        let kind =
            if path.ends_with(".json") { "application/json" } else { "text/html; charset=utf-8" };
        match fs::read_to_string(site.join(&path[1..])) {
            Ok(text) => Reply(200, vec![("content-type", kind.into())], text),
            Err(_) => Reply(404, Vec::new(), String::new()),
        }
    })
}

/// A script's folder, and how it is run: the keys of a chore's `chore.json`.
struct Job {
    home: Fixture,
    server: Server,
    how: Value,
}

impl Job {
    fn new(source: &Path, how: Value) -> Self {
        let mut home = Fixture::new().scripting().online().env("TZ", "Europe/Berlin");
        for (name, value) in how["env"].as_object().into_iter().flatten() {
            home = home.env(name, value.as_str().unwrap());
        }
        if source.is_dir() {
            home.sh(&format!("cp -R '{}/.' .", source.display()));
        } else {
            home.write("main.py", fs::read(source).unwrap());
            home.write("site/items.json", r#"{"items": [1, 2, 3]}"#);
        }
        home.sh("cp -R . ../native");
        Self { server: serving(home.path("site")), home, how }
    }

    fn arguments(&self) -> Vec<String> {
        let given: Vec<String> = serde_json::from_value(self.how["args"].clone()).unwrap();
        given.iter().map(|word| word.replace("{URL}", &self.server.url(""))).collect()
    }

    fn natively(&self) -> Ran {
        let mut uv = self.home.process(tools("venv/bin/uv"));
        uv.args(["run", "--quiet", "--no-project", "--python", "python3", "main.py"]);
        uv.args(self.arguments()).current_dir(self.home.path("../native"));
        if let Some(file) = self.how["stdin"].as_str() {
            uv.stdin(fs::File::open(self.home.path(file)).unwrap());
        }
        Ran::of(uv.spawn().unwrap())
    }

    fn in_the_sandbox(&self) -> Ran {
        let mut run =
            self.home.command(&["run", "main.py", "--no-long-way", "--timeout", "5m"]).always();
        for used in self.how["uses"].as_array().unwrap() {
            run = match used.as_str().unwrap() {
                "web" => run.with(&["--allow", &self.server.entry()]),
                "shell" => run.with(&["--allow", "bash"]),
                entry => run.with(&["--allow", entry]),
            };
        }
        for name in self.how["env"].as_object().into_iter().flat_map(|variables| variables.keys()) {
            run = run.with(&["--allow", &format!("env:{name}")]);
        }
        if let Some(file) = self.how["stdin"].as_str() {
            run = run.with(&["--stdin", file]);
        }
        let arguments = self.arguments();
        run.with(&["--"]).with(&Vec::from_iter(arguments.iter().map(String::as_str))).run()
    }

    #[track_caller]
    fn assert_alike(&self, name: &Path) {
        let status = self.how["status"].as_i64().unwrap_or(0) as i32;
        let native = self.natively().exits(status);
        let ours = self.in_the_sandbox();
        assert!(!native.stdout.is_empty(), "{} printed nothing", name.display());
        assert!(ours.stdout == native.stdout, "{}\n{ours}\nnatively: {native}", name.display());
        assert!(!ours.stderr.contains("denied:"), "{}\n{ours}", name.display());
        ours.exits(if status == 0 { 0 } else { 2 });
    }
}

#[test]
#[ignore = "needs Python and a package index"]
fn chores_print_what_they_print_natively() {
    let chores = entries_of("chores");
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

/// The packages in one row of the table in the docs.
fn listed(row: &str) -> Vec<String> {
    let page = fs::read_to_string(root().join("docs/python.md")).unwrap();
    let cell = page.lines().find_map(|line| line.strip_prefix(&format!("| {row} | "))).unwrap();
    cell.trim_end_matches(" |")
        .split(", ")
        .map(|name| name.to_lowercase().replace('-', "_"))
        .collect()
}

#[test]
#[ignore = "needs Python and a package index"]
fn each_package_does_what_the_docs_say() {
    let working = listed("Work");
    let native = listed("Need `--native`");
    assert_eq!(working.len() + native.len(), entries_of("packages").len());
    let job_for = |name: &str| {
        let file = root().join(format!("tests/python/packages/use_{name}.py"));
        let takes_a_url = fs::read_to_string(&file).unwrap().contains("sys.argv[1]");
        let args = if takes_a_url { json!(["{URL}"]) } else { json!([]) };
        Job::new(&file, json!({ "args": args, "uses": ["write", "write:.env", "web"] }))
    };

    working.par_iter().for_each(|name| job_for(name).assert_alike(Path::new(name)));
    native.par_iter().for_each(|name| {
        job_for(name).in_the_sandbox().exits(2).says("needs native code").says("--native");
    });
}

#[test]
#[ignore = "needs Python"]
fn threads_times_commands_and_endings_are_as_in_cpython() {
    for script in entries_of("alike") {
        Job::new(&script, json!({ "args": [], "uses": ["write", "shell"] })).assert_alike(&script);
    }
    let times = root().join("tests/python/alike/times.py");
    for zone in ["UTC", "America/St_Johns", "AAA3BBB,M3.2.0,M11.1.0"] {
        Job::new(&times, json!({ "args": [], "uses": [], "env": { "TZ": zone } }))
            .assert_alike(&times);
    }
}
