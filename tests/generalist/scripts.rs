//! The `script` tool.

use super::{calling, description_of, python};
use crate::fixture::*;
use crate::python::index::{Wheel, with_index};
use rustix::process::Signal;
use serde_json::{Value, json};

fn block(whitelist: &[&str], more: &str) -> String {
    format!(
        "# /// subharness\n# name = 'job'\n# whitelist = {}\n# {more}\n# ///\n",
        json!(whitelist)
    )
}

fn losing(model: &Model, whitelist: &[&str], more: &str) -> Fixture {
    Fixture::new().scripting().model(model).file("job.py", block(whitelist, more) + "1 / 0")
}

fn run(home: &Fixture) -> Invocation<'_> {
    home.command(&["run", "job.py", "--json"]).always()
}

#[test]
#[ignore = "needs Python and Node.js"]
fn the_model_sees_the_source_and_traceback_and_its_script_has_the_programs_imports() {
    let model = calling(&[python("import tool, rates\nprint(tool.NAME, rates.RATE)")]);
    let source = "import tool, rates\nKEY = 'a-real-token'\nprint('```')\nrates.missing";
    let whitelist = ["model", "web:127.0.0.1:1", "secret:TOKEN@127.0.0.1:1"];
    let home = with_index(Fixture::new().scripting()).model(&model).env("TOKEN", "a-real-token");
    let home = home.file("job.py", block(&whitelist, "packages = ['tool']") + source);
    Wheel::of("tool", &[("tool.py", "NAME = 'hammer'")]).publish(&home);
    home.write("rates.py", "RATE = 7");

    run(&home).run().exits(0);

    let told = model.told(0);
    assert!(told.contains("Its source, job.py:\n````\n# /// subharness"), "{told}");
    assert!(told.contains("KEY = '[secret]'") && !told.contains("a-real-token"), "{told}");
    assert!(told.contains("Its source, rates.py:\n```\nRATE = 7\n```"), "{told}");
    assert!(told.contains("Traceback (most recent call last):"), "{told}");
    assert!(description_of(&model, "script").contains("Python also has: tool 1."));
    assert_eq!(model.told(1), "hammer 7\n");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn each_script_starts_fresh_with_the_programs_arguments_and_stdin() {
    let script = |language: &str, source: &str| {
        ("script", json!({ "language": language, "source": source }))
    };
    let random = "import uuid\nprint(uuid.uuid4())";
    let model = calling(&[
        python("import sys\nkept = 1\nprint(sys.argv[1:], sys.stdin.read())"),
        python("print('so far')\nprint(kept)"),
        script("JavaScript", "console.log(require('fs').readFileSync(0, 'utf8'))"),
        script("js", "import fs from 'node:fs'; console.log(await fs.promises.readdir('data'))"),
        script("typescript", "const n: number = 3; console.error(n); process.exit(n)"),
        script("sh", "echo"),
        python("def ("),
        python(random),
        python(random),
        python("x = bytearray(1 << 30)"),
        python("pass"),
        python("job.py"),
    ]);
    let home = losing(&model, &["model", "read:data"], "").file("data/a", "");

    let ran = run(&home).with(&["--stdin", "-", "--", "one"]).stdin("rows").run().exits(0);

    assert_eq!(model.told(1), "['one'] rows\n");
    assert!(model.told(2).starts_with("error: so far\n") && model.told(2).contains("NameError"));
    assert_eq!(model.told(3), "rows\n");
    assert_eq!(model.told(4), "[ 'a' ]\n");
    assert!(model.told(5).contains("stderr]\n3\n") && model.told(5).contains("status 3"));
    assert_eq!(model.told(6), "error: `sh` cannot be run here; use python or javascript");
    assert!(model.told(7).contains("SyntaxError"), "{}", model.told(7));
    assert_ne!(model.told(8), model.told(9));
    assert!(model.told(10).contains("MemoryError"), "{}", model.told(10));
    assert_eq!(model.told(11), "[it printed nothing]");
    assert!(model.told(12).contains("not a file's name"), "{}", model.told(12));
    assert!(!ran.stderr.contains("NameError"), "a script's stderr is for the model");
    home.json(&["replay", "last"]).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_components_generalist_has_the_workspace_at_the_root_as_the_component_does() {
    let model = calling(&[python("print(open('/docs/a').read(), open('docs/a').read())")]);
    let home = Fixture::new().scripting().model(&model).file("docs/a", "inside");

    home.probe(&["model", "read:docs"], json!([["trap"]])).exits(0);

    assert_eq!(model.told(1), "inside inside\n");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn its_changes_go_to_the_runs_draft_and_are_undone_with_the_task() {
    let steps = [python("open('out/a', 'w').write('made')"), ("read", json!({ "path": "out/a" }))];
    let model = calling(&steps);
    let home = losing(&model, &["model", "write:out"], "").file("out/a", "before");

    let previewed = run(&home).with(&["--preview"]).run().exits(0);

    assert_eq!(previewed.json["files"], json!(["out/a"]));
    assert_eq!([model.told(2), home.read("out/a")], ["made", "before"]);
    home.json(&["apply", previewed.task()]).exits(0);
    assert_eq!(home.read("out/a"), "made");
    home.json(&["undo", previewed.task()]).exits(0);
    assert_eq!(home.read("out/a"), "before");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn what_a_script_printed_can_be_the_output_only_if_it_ended_well_and_fits() {
    let finish = || calls("finish", json!({ "printed": true }));
    let script = |source: &str| calls("script", python(source).1);
    let model = Model::replying([
        finish(),
        script("print([1]); exit(1)"),
        finish(),
        script("print([2])"),
        calls("finish", json!({ "printed": true, "output": [0] })),
        calls("script", json!({ "code": "print([3])" })),
        finish(),
        script("print('one')"),
        finish(),
        script("print(list(range(9000)))"),
        finish(),
    ]);
    let home = losing(&model, &["model"], "output.type = 'array'");

    let ran = run(&home).run().exits(0);

    assert_eq!(ran.json["output"], Value::from_iter(0..9000));
    assert!(model.told(1).contains("needs a script") && model.told(3).contains("needs a script"));
    assert!(model.told(5).contains("only one of the two"), "{}", model.told(5));
    assert!(model.told(7).contains("needs a script"), "{}", model.told(7));
    assert!(model.told(9).contains("not usable JSON"), "{}", model.told(9));
    assert!(model.told(10).contains("bytes left out"));
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_killed_long_way_goes_on_and_a_finished_one_becomes_a_case() {
    let model = Model(Server::new(|_, earlier| match earlier {
        0 => Model::reply(&calls("script", python("open('out/log', 'a').write('once')").1)),
        1 => never_answer(),
        _ => Model::reply(&calls("finish", json!({ "output": "finished" }))),
    }));
    let home = losing(&model, &["model", "write:out"], "").file("out/log", "");
    let host = run(&home).start();
    eventually("the script has run", || model.seen().len() == 2);
    signal(&host, Signal::KILL);
    Ran::of(host);

    // A setting that changes meanwhile does not change the task's belt.
    let home = home.config("script_tool = false");
    home.json(&["attach", "last"]).exits(0);

    assert_eq!(home.read("out/log"), "once");
    home.json(&["replay", "last"]).exits(0);
    let home = home.config("");
    home.json(&["test", "job.py", "--save", "last"]).exits(0);
    home.json(&["test", "job.py"]).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn the_card_and_doctor_say_whether_the_long_way_has_scripts() {
    let with_no_runtime = Fixture::new();
    with_no_runtime.sh("rm ../home/cache/runtimes");
    for (home, languages, words) in [
        (Fixture::new().scripting(), json!(["python", "js"]), "Python"),
        (Fixture::new().scripting().config("script_tool = false"), json!([]), "cannot run scripts"),
        (with_no_runtime, json!([]), "subharness setup python"),
    ] {
        let model = calling(&[]);
        let home = home.model(&model);
        let program = home.program("probe", &["model"], "");

        for command in [&["doctor"][..], &["inspect", &program]] {
            assert_eq!(home.json(command).json["long_way_scripts"], languages);
            let shown = home.command(command).run().stdout;
            let line = shown.lines().find(|line| line.trim_start().starts_with("long way"));
            assert!(line.unwrap().contains(words), "{shown}");
        }
        home.probe(&["model"], json!([["trap"]])).exits(0);
        assert_eq!(model.belt().contains(&"script".into()), languages != json!([]));
    }
}

#[test]
#[ignore = "needs Python and Node.js"]
fn what_a_script_prints_is_bounded_as_a_response_and_not_as_the_output() {
    let model = calling(&[python("print('x' * 5000)"), python("while True: print('x' * 5000)")]);
    let home = losing(&model, &["model"], "limits = { output = '1KiB', response = '1MiB' }");

    let ran = run(&home).run().exits(3);

    assert_eq!(model.told(1).len(), 5001);
    assert_eq!(ran.json["limit"], "response");
}
