//! Which runs are kept, and what a person can do about them.

use super::{MENDED, READS};
use crate::fixture::*;
use serde_json::{Value, json};
use subharness::{Evidence, Executor, Job};

fn labels(home: &Fixture) -> Vec<Value> {
    home.cases().iter().map(|case| case["labelled_by"].clone()).collect()
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_run_is_kept_once_with_whose_word_its_result_is() {
    let model = Model::finishing(json!(99));
    let home = Fixture::new().model(&model).with_job(&["read:data", "model"], READS);
    for number in ["1", "1", "$2", "$2"] {
        home.night(number).exits(0);
    }
    home.write("data/n", "$3");
    home.json(&["run", "job", "--preview"]).exits(0);
    home.json(&["run", "job", "--no-record"]).exits(0);
    assert_eq!(labels(&home), ["program", "model"]);
    home.command(&["evidence", "JOB"]).run().says("model-labelled");
    home.mend_with(MENDED).exits(5).says("that result is model-labelled");

    home.expect(json!(2));
    home.night("$2").exits(0);

    assert_eq!(labels(&home), ["program", "person"]);
    let case = home.json(&["evidence", "job", "--case", "last"]).exits(0).json;
    assert_eq!(json!([case["output"], case["files"]]), json!([2, ["data/n"]]));
    home.mend_with(MENDED).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn it_can_be_dropped_cleared_and_switched_off() {
    let home = Fixture::new().with_job(&["read:data"], READS);
    let first = home.night("111111").exits(0).task().to_owned();
    home.night("222222").exits(0);

    home.json(&["evidence", "job", "--drop", &first[8..]]).exits(0);
    home.sh("! grep -r 111111 ../home/programs; grep -r 222222 ../home/programs");
    home.json(&["evidence", "job", "--drop", &first]).exits(1).says("no case of job matches");
    home.json(&["evidence", "job", "--off"]).exits(0);
    home.night("3").exits(0);
    assert_eq!(home.cases().len(), 1);
    home.json(&["evidence", "job", "--on"]).exits(0);
    home.night("3").exits(0);
    assert_eq!(home.cases().len(), 2);

    home.write("../home/programs/job/evidence/cases.json", "{");
    home.night("4").exits(0);
    home.json(&["evidence", "job"]).exits(1).says("--clear");
    home.json(&["evidence", "job", "--clear"]).exits(0);
    assert_eq!(home.sh("ls ../home/programs/job/evidence"), "cases.json\n");
    let home = home.config("evidence = false");
    assert_eq!(home.night("$5").exits(2).json["mend"], json!(null));
    assert!(home.cases().is_empty());
}

#[test]
#[ignore = "needs Python and Node.js"]
fn no_secret_variable_or_file_of_credentials_is_kept_and_a_trial_has_todays() {
    let body = |parse: &str| {
        format!(
            "import os\ndef run(input):\n    assert len(open('.env').read()) == len(os.environ['PASSWORD'])\n    \
             open('data/notes').read()\n    text = open('data/n').read()\n    return {parse}"
        )
    };
    let whitelist =
        ["read:data", "read:.env", "env:PASSWORD", "web:127.0.0.1:1", "secret:TOKEN@127.0.0.1:1"];
    let home = Fixture::new().env("PASSWORD", "hidden-1").env("TOKEN", "hidden-2");
    let home = home
        .file(".env", "hidden-3")
        .file("data/notes", "hidden-2")
        .file("data/unread", "hidden-4");
    let home = home.with_job(&whitelist, &body("int(text)"));
    home.write("data/n", "1");
    home.json(&["run", "job", "--input", "\"hidden-2\""]).exits(0);
    home.drifted_night("$2", json!(2));

    home.sh("! grep -r hidden- ../home/programs");
    home.mend_with(&body("int(text.lstrip('$'))")).exits(0);
    home.sh("rm .env");
    home.mend_with(&body("int(text.lstrip('$'))")).exits(5).says("indeterminate");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_run_that_read_too_much_is_not_kept_and_that_is_said() {
    let home = Fixture::new()
        .with_job(&["read:data"], "def run(input):\n    return int(open('data/n').read(2))");

    home.night(&"$".repeat(17 << 20)).exits(2);

    assert!(home.cases().is_empty());
    home.mend_with(MENDED).exits(5).says("over the limit of 16MiB");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_damaged_case_is_named_and_never_judged_on() {
    let home = Fixture::new().with_job(&["read:data"], READS);
    let task = home.night("1").exits(0).task().to_owned();
    home.drifted_night("$2", json!(2));

    home.write(
        &format!("../home/programs/job/evidence/{}", subharness::Digest::of("1").hex()),
        "7",
    );

    home.mend_with(MENDED).exits(1).says("is damaged").says(&format!("--drop {task}"));
}

#[tokio::test]
#[ignore = "needs Python and Node.js"]
async fn a_thousand_runs_stay_inside_the_stated_size() {
    let body = "def run(input):\n    return int(open('data/n').read(5))";
    let home = Fixture::new().with_job(&["read:data"], body);
    let host = home.host();
    let program = host.load_saved("job").unwrap();
    let job = Job::new().dir(home.path(""));

    for night in 0..1000 {
        // Each of the last closer looks has 6 MB, so that the size is what bounds them.
        let padding = " ".repeat(if night >= 960 && night % 2 == 1 { 6 << 20 } else { 10 });
        home.write("data/n", format!("{}{night}{padding}", ["", "$"][night % 2]));
        host.run(&program, &job, &Executor::new()).await.unwrap();
    }

    let evidence = host.evidence("job").unwrap();
    let on_disk: usize = home.tree("../home/programs/job/evidence").values().map(Vec::len).sum();
    assert!((Evidence::LARGEST / 2..=Evidence::LARGEST).contains(&(on_disk as u64)), "{on_disk}");
    let done = evidence.cases.iter().filter(|case| case.closer_look.is_none()).count();
    assert_eq!([done, evidence.cases.len() - done], [Evidence::MOST_OF_EACH, 10]);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_saved_case_holds_a_fix_to_the_long_ways_output_and_null_means_null() {
    let model = Model::finishing(json!(2));
    let home = Fixture::new().scripting().model(&model).file("data/n", "$2");
    let write = |body: &str| home.write("job.py", super::script(&["read:data", "model"], body));
    write(READS);
    home.json(&["run", "job.py", "--yes"]).exits(0);
    home.json(&["test", "job.py", "--save", "last", "--expect-done"]).exits(0);

    write("def run(input): return {}");
    home.json(&["test", "job.py"]).exits(5).says("the case expects 2");
    write(MENDED);
    home.json(&["test", "job.py"]).exits(0);

    home.write("null/a.json", r#"{"files": {"data/n": "1"}, "expect": {"output": null}}"#);
    home.json(&["test", "job.py", "--cases", "null"]).exits(5).says("the case expects null");
    home.write("any/a.json", r#"{"files": {"data/n": "1"}}"#);
    home.command(&["test", "job.py", "--cases", "any"]).run().exits(0).says("it checks no output");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn deep_paths_that_are_not_there_cost_a_case_little_and_have_a_limit() {
    let body = "import os\ndef run(depth):\n    return any(os.path.exists(f'data/{n}' + depth * '/a') for n in range(500))";
    let home = Fixture::new().file("data/n", "").with_job(&["read:data"], body);

    home.json(&["run", "job", "--input", "60"]).exits(0);
    home.json(&["run", "job", "--input", "1500"]).exits(0);

    let evidence = home.json(&["evidence", "job"]).says("over the limit of 64 deep").json;
    assert!((1..20_000).contains(&evidence["size"].as_u64().unwrap()), "{evidence}");
}
