//! What a person finds after a night of runs.

use crate::fixture::*;
use serde_json::{Value, json};

fn steps(home: &Fixture, program: &str, steps: Value) -> Ran {
    home.json(&["run", program, "--input", &json!({ "do": steps }).to_string()])
}

#[test]
fn tasks_are_filtered_and_a_long_way_is_told_from_a_plain_done() {
    let model = Model::finishing(json!(1));
    let home = Fixture::new().model(&model).saved("a", "probe", &["model"], "always");
    let home = home.saved("b", "probe", &[], "");
    let long_way = steps(&home, "a", json!([["trap"]])).exits(0).task().to_owned();
    let held = steps(&home, "b", json!([["trap"]])).exits(2).task().to_owned();
    for _ in 0..21 {
        steps(&home, "a", json!([])).exits(0);
    }
    home.sh(&format!("cp -r ../home/tasks/{held} ../home/tasks/1000000000000000"));
    let listed = |flags: &[&str]| {
        let tasks =
            home.command(&["tasks", "--json"]).with(flags).run().exits(0).json["tasks"].take();
        Vec::from_iter(tasks.as_array().unwrap().iter().map(|task| task["task"].clone()))
    };

    assert_eq!(listed(&["--fell-back"]), [&*long_way]);
    assert_eq!(listed(&["--program", "B"]), [&*held, "1000000000000000"]);
    assert_eq!(listed(&["--state", "Incomplete", "--since", "1d"]), [&*held]);
    assert_eq!(listed(&["--program", "a", "--all"]).len(), 22);
    assert!(listed(&["--program", "b", "--fell-back"]).is_empty());
    assert_eq!(home.json(&["tasks"]).json["tasks"][0].get("fell_back"), Some(&json!(null)));
    home.command(&["tasks", "--fell-back"]).run().says("done, the long way").says(HANDLED);
    home.json(&["tasks", "--state", "failed"]).exits(1).says("the states are");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_task_keeps_the_end_of_its_log_with_the_traceback_and_no_secret() {
    let body = "def run(input):\n    print('x' * 100_000)\n    print('\\x1b[2J', input)\n    1 / 0";
    let whitelist = ["web:127.0.0.1:1", "secret:TOKEN@127.0.0.1:1"];
    let home = Fixture::new().env("TOKEN", "a-real-token").with_job(&whitelist, body);
    home.command(&["run", "job", "--input", "\"a-real-token\""])
        .run()
        .exits(2)
        .says("subharness mend job");

    let log = home.json(&["show", "last"]).json["log"].as_str().unwrap().to_owned();

    assert!((60_000..=64 << 10).contains(&log.len()) && !log.contains("a-real-token"));
    home.command(&["show", "last"]).run().says("  | Traceback").says("  | \\u{1b}[2J [secret]");
}

#[test]
fn a_refused_run_is_counted_and_listed() {
    let home = Fixture::new().file("other/a", "").saved("job", "probe", &["write:out"], "prompt");

    home.json(&["run", "job"]).exits(1);
    home.json(&["run", "job", "--input", "@missing.json"]).exits(1);
    home.command(&["flow", "-", "--dir", "other"])
        .stdin(r#"[{"subject": "job", "input": {}}]"#)
        .run()
        .exits(1);

    let listed = home.json(&["list"]).json["programs"][0].take();
    assert_eq!(json!([listed["refused"], listed["runs"]]), json!([3, 0]));
    home.command(&["list"]).run().says("job was refused when it was last run: step 0");
    home.json(&["run", "job", "--approve", "always"]).exits(0);
    assert_eq!(home.json(&["list"]).json["programs"][0]["refusal"], json!(null));
}

#[test]
fn a_flow_prunes_old_tasks_too() {
    let home = Fixture::new().saved("job", "echo", &[], "");
    let flow = || {
        home.command(&["flow", "-"]).stdin(r#"[{"subject": "job", "input": {}}]"#).run().exits(0)
    };
    flow();
    home.sh(
        "cd ../home/tasks; rm -f .pruned; n=0
        for task in *; do n=$((n + 1)); touch -d '40 days ago' $task/result.json; mv $task 100000000000000$n; done",
    );

    flow();

    assert_eq!(home.task_count(), 2);
}

#[test]
fn the_operators_command_is_told_once_of_each_ending_that_needs_a_look() {
    let model = Model::finishing(json!(1));
    let line = r#"notify = 'cat >> told; echo "$SUBHARNESS_PROGRAM $SUBHARNESS_STOP" >> names; echo noise'"#;
    let home = Fixture::new().model(&model).config(line).saved("a", "probe", &["model"], "always");
    let home = home.saved("b", "probe", &[], "").saved("c", "probe", &["read"], "");

    steps(&home, "a", json!([])).exits(0);
    let long_way = steps(&home, "a", json!([["trap"]])).exits(0);
    home.json(&["attach", long_way.task()]).exits(0);
    steps(&home, "b", json!([["trap"]])).exits(2);
    steps(&home, "c", json!([])).exits(1);
    let flow = json!([{ "subject": "b", "input": { "do": [["trap"]] } }]).to_string();
    home.command(&["flow", "-"]).stdin(flow).run().exits(2);

    assert_eq!(home.read("../home/names"), "a done\nb held\nc error\nflow held\n");
    let first: Value =
        serde_json::from_str(home.read("../home/told").lines().next().unwrap()).unwrap();
    assert_eq!(
        json!([first["task"], first["fell_back"]]),
        json!([long_way.task(), long_way.json["fell_back"]])
    );
}

#[test]
fn a_command_that_fails_changes_no_ending_and_a_guests_words_stay_data() {
    let home = Fixture::new()
        .config(r#"notify = 'echo "$SUBHARNESS_WHY" > why; exit 3'"#)
        .env("OPENAI_API_KEY", "a-real-key");
    let program = home.program(
        "probe",
        &[],
        "guards = [{ kind = 'field', field = 'a', because = 'a-real-key $(touch made)' }]",
    );

    home.json(&["run", &program]).exits(2).says("the `notify` command did not work");

    assert!(home.read("../home/why").ends_with("[secret] $(touch made)\n"));
    assert!(!home.has("../home/made") && !home.has("made"));
}
