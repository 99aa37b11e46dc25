use crate::fixture::*;
use serde_json::{Value, json};

const RUST: &str = r#"
use subharness::{Result, Value, json, model, tests, web};
subharness::program!(run);
fn run(input: Value) -> Result<Value> {
    let get = |key: &str| web::get(input[key].as_str().unwrap()).ok().map(|got| got.text());
    let read = |path: &str| std::fs::read_to_string(path).ok();
    std::fs::write("out/a", model::ask("hello")?)?;
    let verdict = tests::run()?.verdict();
    verdict.submit();
    Ok(json!([read("docs/a"), read("other"), get("near"), get("far"), read("out/a"), verdict.is_pass()]))
}
"#;

const PYTHON: &str = r#"
from pathlib import Path
from urllib.request import urlopen
from subharness import model, tests
def tried(act):
    try: return act()
    except OSError: return None
def run(input):
    import six
    get = lambda key: tried(lambda: six.ensure_str(urlopen(input[key]).read()))
    read = lambda path: tried(Path(path).read_text)
    Path("out/a").write_text(model.ask("hello"))
    verdict = tests.run().verdict()
    verdict.submit()
    return [read("docs/a"), read("other"), get("near"), get("far"), read("out/a"), verdict.is_pass]
"#;

const JS: &str = r#"
import isNumber from "is-number";
import { readFile, writeFile } from "node:fs/promises";
import { model, tests } from "subharness";
export async function run(input) {
  const get = (key) => fetch(input[key]).then((got) => got.text(), () => null);
  const read = (path) => readFile(path, "utf8").catch(() => null);
  await writeFile("out/a", model.ask("hello"));
  const verdict = tests.run().verdict();
  verdict.submit();
  return [await read("docs/a"), await read("other"), await get("near"), await get("far"), await read("out/a"), verdict.isPass && isNumber(1)];
}
"#;

/// A home whose Rust projects share their dependencies' builds.
pub fn workshop() -> Fixture {
    Fixture::new()
        .online()
        .env("CARGO_TARGET_DIR", &format!("{}/projects", env!("CARGO_TARGET_TMPDIR")))
}

/// Each language must give these same results and denials.
fn builds_untouched_and_then_uses_everything(language: &str, edits: &[(&str, &str)]) -> Fixture {
    let (near, far, model) =
        (Server::saying("near"), Server::saying("far"), Model::replying([says("hi")]));
    let home = workshop().model(&model).file("docs/a", "a").file("other", CANARY);
    let project = &home.absolute("../job");
    home.json(&["new", project, "--lang", language]).exits(0);
    home.json(&["run", project]).exits(1).says("subharness build");
    let built = home.json(&["build", project]).exits(0).json;
    assert_eq!(home.json(&["inspect", project]).json["digest"], built["digest"]);
    assert_eq!(
        home.json(&["run", project]).exits(0).json["output"],
        json!({ "greeting": "Hello, world!" })
    );
    home.json(&["run", project, "--input", r#"{"name": 1}"#])
        .exits(1)
        .says("does not fit the schema");
    assert_eq!(home.json(&["test", project]).exits(0).json["passed"], 1);

    edits.iter().for_each(|(file, text)| home.write(&format!("../job/{file}"), text));
    home.json(&["run", project]).says("has changed since the last `subharness build`");
    home.write(
        "../job/subharness.toml",
        format!(
            "name = 'job'\nwhitelist = ['read:docs', 'write:out', 'model', 'tests', '{}']",
            near.entry()
        ),
    );
    home.json(&["build", project]).exits(0);
    let input = json!({ "near": near.url("/"), "far": far.url("/") }).to_string();
    let ran =
        home.command(&["run", project, "--json", "--require-pass", "--input", &input]).always();
    let ran =
        ran.with(&["--test-command", "echo '<testcase name=\"a\"/>' > $JUNIT"]).run().exits(0);
    assert_eq!(ran.json["output"], json!(["a", null, "near", null, "hi", true]));
    let denied: Value = ran.json["denied"]
        .as_array()
        .unwrap()
        .iter()
        .map(|denial| denial["entry"].clone())
        .collect();
    assert_eq!(denied, json!(["read:other", far.entry()]));
    assert!(
        far.seen().is_empty()
            && !home.json(&["inspect", project]).stdout.contains("subharness:host/shell")
    );
    home
}

#[test]
#[ignore = "downloads packages"]
fn a_rust_project() {
    let home = builds_untouched_and_then_uses_everything("rust", &[("src/lib.rs", RUST)]);
    home.write("../job/subharness.toml", "name = 'job'");
    home.json(&["build", &home.absolute("../job")]).exits(1).says("needs \"model\"");
}

#[test]
#[ignore = "needs Python"]
fn a_python_project() {
    builds_untouched_and_then_uses_everything(
        "python",
        &[("main.py", PYTHON), ("requirements.txt", "six==1.16.0")],
    );
}

#[test]
#[ignore = "needs Node.js"]
fn a_javascript_project() {
    let package = r#"{"type": "module", "dependencies": {"is-number": "7.0.0"}}"#;
    builds_untouched_and_then_uses_everything("js", &[("main.js", JS), ("package.json", package)]);
}

#[test]
fn new_overwrites_nothing_and_a_missing_toolchain_gets_its_command() {
    let home = Fixture::new().file("taken/a", "mine").env("PATH", "/nowhere");
    home.json(&["new", "taken", "--lang", "js"]).exits(1).says("already there");
    home.json(&["new", "a b", "--lang", "js"]).exits(1).says("cannot name a project");
    home.json(&["new", "job", "--lang", "Rust"]).exits(0);
    home.json(&["build", "job"]).exits(1).says("https://sh.rustup.rs");
}

#[test]
fn the_written_wit_is_the_hosts_own_and_parses_as_one_file() {
    let home = Fixture::new();
    home.json(&["wit", "wit"]).exits(0);
    for file in root().join("wit").read_dir().unwrap().flatten() {
        assert_eq!(
            home.read(&format!("wit/{}", file.file_name().display())),
            std::fs::read_to_string(file.path()).unwrap()
        );
    }
    wit_parser::Resolve::new()
        .push_str("all.wit", &home.command(&["wit"]).run().exits(0).stdout)
        .unwrap();
    home.command(&["completions", "bash"]).run().exits(0).says("--require-pass");
    home.command(&["man"]).run().exits(0).says(".TH subharness 1");
}

#[test]
fn a_past_task_becomes_a_case_that_needs_nothing_outside() {
    let (server, model) = (Server::saying("fetched"), Model::replying([says("thought")]));
    let home = Fixture::new()
        .model(&model)
        .file("docs/a", "old")
        .file("docs/bytes", b"\xff")
        .file("docs/unread", CANARY);
    let program = home.program("probe_model", &["write:docs", "model", &server.entry()], "");
    let steps = json!([
        ["list", "docs"],
        ["read", "docs/a"],
        ["size", "docs/bytes"],
        ["write", "docs/a", "new"],
        ["http", "POST", server.url("/")],
        ["model", "?"]
    ]);
    home.command(&["run", &program, "--input", &json!({ "do": steps }).to_string()])
        .always()
        .run()
        .exits(0);
    home.json(&["test", &program]).exits(1).says("there are no cases");
    let case = home.json(&["test", &program, "--save", "last"]).exits(0).json["case"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(!home.read(&case).contains(CANARY));

    home.json(&["test", &program]).exits(0);
    assert_eq!((server.seen().len(), model.seen().len(), home.task_count()), (1, 1, 1));
    home.write(&case, home.read(&case).replacen("\"old\"", "\"odd\"", 1));
    home.command(&["test", &program]).run().exits(5).says("FAILED").says("and the case expects");
}

#[test]
fn a_closer_look_becomes_a_case_that_fails_until_the_program_handles_it() {
    // The long way answers as `echo` does, so that one handles the case.
    let model = Model::finishing(json!({ "do": [["closer-look", "odd"]] }));
    let home = Fixture::new().model(&model);
    let (lost, cases) = (home.program("probe", &["model"], ""), ["--cases", "cases"]);
    home.command(&["run", &lost, "--yes", "--input", r#"{"do": [["closer-look", "odd"]]}"#])
        .run()
        .exits(0);
    home.command(&["test", &lost, "--save", "last"]).with(&cases).run().exits(0);
    home.command(&["test", &lost]).with(&cases).run().exits(0);
    home.command(&["test", &lost, "--save", "last", "--expect-done"]).with(&cases).run().exits(0);
    home.command(&["test", &lost]).with(&cases).run().exits(5).says("long_way is true");
    home.command(&["test", &guest("echo")]).with(&cases).run().exits(0);

    home.write("cases/typo.toml", "[expect]\noutpt = 1");
    home.command(&["test", &lost])
        .with(&cases)
        .run()
        .exits(1)
        .says("typo.toml:2:1: unknown field `outpt`");
}
