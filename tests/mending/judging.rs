//! What a candidate is held to. The conformance suite's area K has the plain refusals.

use super::{MENDED, READS, script};
use crate::fixture::*;
use serde_json::{Value, json};

fn findings(ran: &Ran) -> Vec<Value> {
    ran.json["cases"].as_array().unwrap().iter().map(|case| case["finding"].clone()).collect()
}

fn drifted() -> Fixture {
    let home = Fixture::new().with_job(&["read:data"], READS);
    home.night("1").exits(0);
    home.drifted_night("$2", json!(2));
    home.drifted_night("$3", json!(3));
    home
}

#[test]
#[ignore = "needs Python and Node.js"]
fn the_statement_is_read_by_receipt_check_and_is_never_a_pass() {
    let home = drifted();
    home.write("../fix.py", format!("\u{feff}{}", MENDED.replace('\n', "\r\n")));
    home.json(&["mend", "job", "--candidate", "../fix.py", "--statement", "../repair.json"])
        .exits(0);
    let check = |more: &[&str]| {
        home.command(&["receipt", "check", "../repair.json", "--json"]).with(more).run()
    };

    let checked = check(&[]).exits(0).json;

    assert_eq!(checked["kind"], "repair");
    assert_eq!(checked["statement"]["counts"]["mended"], 2);
    assert_eq!(checked["statement"]["counts"]["held_back"], 0);
    check(&["--program", "job@2"]).exits(0);
    check(&["--program", "job@1"]).exits(5);
    check(&["--require-pass"]).exits(5).says("and no pass");
    home.sh(r#"sed -i 's/"payload": "e/"payload": "f/' ../repair.json"#);
    check(&[]).exits(5);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn whatever_cannot_be_mended_says_why_and_what_to_do() {
    let home = Fixture::new().with_job(&["read:data"], READS).saved("part", "probe", &[], "");
    home.mend_with(MENDED).exits(5).says("has no closer look to mend");
    home.night("$1").exits(2);
    home.mend_with("def run(input): return {}").exits(5).says("--expect JSON");
    home.expect(json!(1));

    home.mend_with("def run(").exits(5).says("it cannot be run");
    assert_eq!(home.mend_with("# /// subharness\n").exits(5).json["accepted"], false);
    home.mend_with(READS).exits(5).says("it finishes no closer look");
    home.mend_with("def run(input):\n    import subharness\n    raise subharness.Incomplete('no')")
        .exits(5);
    home.json(&["mend", "job", "--candidate", "missing.py"]).exits(1);
    home.json(&["mend", "job", "--allow", "model"]).exits(1).says("--candidate");
    home.json(&["mend", "part"]).exits(1).says("only a script");
    home.json(&["mend", "nobody"]).exits(1).says("no saved program");
    assert_eq!(home.json(&["list"]).json["programs"][0]["versions"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_trial_has_the_runs_own_clock_random_numbers_file_times_and_path() {
    let body = |parse: &str| {
        format!(
            "import os, sys, time, uuid\nn = {parse}\n\
             print(n)\n\
             if n == 1: print(time.time_ns(), uuid.uuid4(), os.stat('data/n').st_mtime_ns, os.getcwd(), sys.argv[1:])"
        )
    };
    let home = Fixture::new().with_job(&["read:data"], &body("int(open('data/n').read())"));
    home.write("data/n", "1");
    home.json(&["run", "job", "--", "--fast"]).exits(0);
    home.drifted_night("$2", json!("2"));

    let mended = home.mend_with(&body("int(open('data/n').read().lstrip('$'))")).exits(0);

    assert_eq!(findings(&mended), ["same", "mended"]);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_clock_that_the_run_never_read_gives_that_runs_time() {
    let home = drifted();
    let soon = now() + 1.0;
    eventually("that time has passed", || now() > soon);
    let check = format!("    import time; assert {soon} - 3600 < time.time() < {soon}\n    return");

    home.mend_with(&MENDED.replace("    return", &check)).exits(0);
}

fn now() -> f64 {
    std::time::UNIX_EPOCH.elapsed().unwrap().as_secs_f64()
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_file_that_was_not_kept_is_indeterminate_and_one_that_was_absent_is_absent() {
    let home = Fixture::new().file("data/other", "5").with_job(&["read:data"], READS);
    home.night("1").exits(0);
    home.drifted_night("$2", json!(2));
    let trying = |first: &str| {
        home.mend_with(
            &MENDED.replace("    return", &format!("    import os; {first}\n    return")),
        )
    };

    trying(
        "assert sorted(os.listdir('data')) == ['n', 'other'] and not os.path.exists('data/new')",
    )
    .exits(0);
    trying("assert os.path.getsize('data/other') == 1").exits(0);
    let refused = trying("open('data/other').read()").exits(5).says("read data/other");
    assert_eq!(findings(&refused), ["indeterminate", "indeterminate"]);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_repair_gets_the_files_that_the_program_stopped_short_of() {
    let body = |file: &str| {
        format!(
            "def run(input):\n    return int(open({file}).read()) * int(open('rates/r').read())"
        )
    };
    let home = Fixture::new().file("rates/r", "10").with_job(&["read"], &body("'data/n'"));
    home.night("1").exits(0);
    home.sh("mv data/n data/renamed; printf 2 > data/renamed");
    home.json(&["run", "job"]).exits(2);
    home.expect(json!(20));
    home.sh("rm -r data rates");

    home.mend_with(&body("'data/' + __import__('os').listdir('data')[0]")).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn replies_notes_and_requests_come_from_the_case_and_nothing_is_sent_again() {
    let server = Server::new(|seen, earlier| match (&*seen.method, earlier) {
        ("GET", 0) => Reply(200, vec![("set-cookie", "session=a-cookie".into())], "1".into()),
        ("GET", _) => Reply::ok("$2"),
        _ => Reply::ok("thanks"),
    });
    let body = |parse: &str, sent: &str| {
        format!(
            "from urllib.request import urlopen\nfrom subharness import memory\ndef run(input):\n    \
             text = urlopen('{0}').read().decode()\n    n = {parse}\n    if n == 1:\n        \
             urlopen('{0}', {sent})\n        memory.set('seen', str(memory.get('seen')))\n    return n",
            server.url("/")
        )
    };
    let home = Fixture::new().with_job(&[&server.entry(), "memory"], &body("int(text)", "b'one'"));
    home.json(&["run", "job"]).exits(0);
    home.json(&["run", "job"]).exits(2);
    home.expect(json!(2));
    let notes = home.read("../home/programs/job/notes.json");

    home.mend_with(&body("int(text.lstrip('$'))", "b'two'")).exits(5).says("no recorded reply");
    let with_a_header = body("int(text.lstrip('$'))", "b'one', {'X-More': '1'})").replace(
        "        urlopen(",
        "        urlopen(__import__('urllib.request').request.Request(",
    );
    home.mend_with(&with_a_header).exits(5).says("other content or headers");
    home.mend_with(&body("int(text.lstrip('$'))", "None")).exits(5).says("it leaves out");
    home.mend_with(&body("int(text.lstrip('$'))", "b'one'")).exits(0);

    assert_eq!(server.seen().len(), 3);
    assert_eq!(home.read("../home/programs/job/notes.json"), notes);
    home.sh("! grep -r a-cookie ../home/programs");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn appends_moves_and_removals_are_held_to_what_the_run_left() {
    let body = |parse: &str, last: &str| {
        format!(
            "import os\ndef run(input):\n    text = open('data/n').read()\n    n = {parse}\n    \
             open('data/log', 'a').write(f'{{n}}\\n')\n    {last}\n    return n"
        )
    };
    let moving = "os.replace('data/n', 'data/last')";
    let home = Fixture::new().with_job(&["write:data"], &body("int(text)", moving));
    home.night("1").exits(0);
    home.night("2").exits(0);
    home.drifted_night("$3", json!(3));
    let mended = "int(text.lstrip('$'))";

    home.mend_with(&body(mended, "os.remove('data/n')"))
        .exits(5)
        .says("it does not change data/last");
    home.mend_with(&body(mended, moving).replace("'a'", "'w'"))
        .exits(5)
        .says("in data/log, line 1");
    home.mend_with(&body(mended, &format!("{moving}; os.chmod('data/log', 0o777)")))
        .exits(5)
        .says("the mode 777");
    home.mend_with(&body(mended, &format!("{moving}; os.mkdir('data/junk')")))
        .exits(5)
        .says("it makes the folder");
    home.mend_with(&body(mended, moving)).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn one_drift_can_be_mended_while_another_stays() {
    let home = drifted();
    home.sh("rm data/n");
    home.json(&["run", "job"]).exits(2);
    home.expect(json!(0));

    let mended = home.mend_with(MENDED).exits(0);

    assert_eq!(findings(&mended), ["same", "mended", "mended", "still_open"]);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_run_that_cannot_be_repeated_is_indeterminate_until_it_is_dropped() {
    let body = |parse: &str| {
        format!(
            "import os\ndef run(input):\n    text = open('data/n').read()\n    return {parse} * int(os.environ['RATE'])"
        )
    };
    let home =
        Fixture::new().env("RATE", "1").with_job(&["read:data", "env:RATE"], &body("int(text)"));
    let first = home.night("1").exits(0).task().to_owned();
    let home = home.env("RATE", "2");
    home.drifted_night("$2", json!(4));
    let fix = body("int(text.lstrip('$'))");

    home.mend_with(&fix).exits(5).says("does not give the kept result either").says(&first);
    home.json(&["evidence", "job", "--drop", &first]).exits(0);
    home.mend_with(&fix).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_version_that_a_person_approved_overtakes_the_cases_before_it() {
    let home = drifted();
    home.write("../job.py", script(&["read:data"], &format!("{READS} + 100")));
    home.json(&["save", "../job.py", "--why", "a test"]).exits(0);
    home.json(&["approve", "job", "--yes"]).exits(0);

    assert_eq!(findings(&home.mend_with(MENDED)), ["outdated", "mended", "mended"]);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn javascript_is_mended_and_keeps_its_siblings() {
    let block = "// /// subharness\n// name = 'job'\n// whitelist = ['read:data']\n// ///\n";
    let source = "import { text } from './lib.mjs';\nexport const run = () => JSON.parse(text());";
    let library =
        "import fs from 'node:fs';\nexport const text = () => fs.readFileSync('data/n', 'utf8');";
    let home = Fixture::new()
        .scripting()
        .file("job.mjs", format!("{block}{source}"))
        .file("lib.mjs", library);
    home.json(&["save", "job.mjs", "--why", "a test"]).exits(0);
    home.json(&["approve", "job", "--yes"]).exits(0);
    home.night("1").exits(0);
    home.drifted_night("$2", json!(2));

    home.write("../fix.mjs", source.replace("text())", "text().replace('$', ''))"));
    home.json(&["mend", "job", "--candidate", "../fix.mjs"]).exits(0);
    home.write("lib.mjs", library.replace("'utf8')", "'utf8').replace('$', '')"));
    let mended = home.json(&["mend", "job", "--candidate", "job.mjs"]).exits(0);

    assert_eq!(mended.json["version"], 3);
    home.json(&["approve", "job", "--yes"]).exits(0);
    assert_eq!(home.night("$9").exits(0).json["output"], 9);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn an_agent_can_have_a_fix_judged_and_learns_no_data_that_it_may_not_read() {
    let home = Fixture::new().with_job(&["read:data"], READS);
    home.night("424242").exits(0);
    home.drifted_night("$2", json!(2));
    let leaking =
        json!({ "program": "job", "source": "def run(input): return open('data/n').read()" });

    let mut allowed = Mcp::start(&home, &["--allow", "read:data"]);
    assert!(allowed.call("subharness_mend", leaking.clone()).to_string().contains("424242"));

    let mut client = Mcp::start(&home, &[]);
    let refused = client.call("subharness_mend", leaking);
    assert_eq!(refused["structuredContent"]["accepted"], false);
    assert!(!refused.to_string().contains("424242"), "{refused}");
    let fix = json!({ "program": "job", "source": MENDED });
    let accepted = client.call("subharness_mend", fix)["structuredContent"].take();
    assert_eq!(
        json!([accepted["accepted"], accepted["version"], accepted["statement"]]),
        json!([true, 2, null])
    );
    assert_eq!(client.call("job", json!({}))["isError"], true);

    home.json(&["approve", "job", "--yes"]).exits(0);
    assert_eq!(client.call("job", json!({}))["structuredContent"]["output"], 2);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_proposal_is_neither_the_measure_of_a_repair_nor_a_source_of_evidence() {
    let home = drifted();
    home.write("../job.py", script(&[], "def run(input): return input"));
    home.json(&["save", "../job.py", "--why", "a test", "--propose"]).exits(0);

    home.json(&["run", "job@2"]).exits(0);

    assert_eq!(home.cases().len(), 3);
    home.json(&["mend", "job@2", "--candidate", "../job.py"]).exits(1).says("is not approved");
    let fix = json!({ "program": "job@1", "source": MENDED });
    assert_eq!(Mcp::start(&home, &[]).call("subharness_mend", fix)["isError"], true);
    assert_eq!(home.mend_with(MENDED).exits(0).json["from_version"], 1);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_script_that_never_wrote_may_not_begin_to_and_unknown_changes_are_counted() {
    let home = Fixture::new().with_job(&["write:data"], READS);
    home.night("1").exits(0);
    home.drifted_night("$2", json!(2));
    let writing = "    if '$' in open('data/n').read(): open('data/new', 'w').close()\n    return";

    home.mend_with(&MENDED.replace("    return", writing)).exits(5).says("it writes elsewhere");

    assert_eq!(home.mend_with(MENDED).exits(0).json["repair"]["counts"]["files_unchecked"], 1);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_callee_is_owed_once_whatever_it_wrote_and_whatever_else_the_long_way_tried() {
    let steps = json!({ "do": [["write", "out/a", "x"]] });
    let model = Model::replying([
        calls("call", json!({ "program": "other" })),
        calls("call", json!({ "program": "writer", "input": steps })),
        calls("finish", json!({ "output": 2 })),
    ]);
    let home = Fixture::new().model(&model).file("out/.keep", "").saved("other", "echo", &[], "");
    let calling =
        format!("    __import__('subharness').programs.call('writer', {steps})\n    return");
    let whitelist = ["read:data", "write:out", "model", "call:writer", "call:other"];
    let home = home.saved("writer", "probe", &["write:out"], "always");
    let home = home.with_job(&whitelist, &READS.replace("    return", &calling));
    assert_eq!(home.night("1").exits(0).json["files"], json!(["out/a"]));
    home.night("$2").exits(0);

    home.mend_with(MENDED).exits(5).says("call the program writer");
    home.mend_with(&MENDED.replace("    return", &calling)).exits(0);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_model_need_not_have_written_the_log_and_a_person_can_overrule_its_files() {
    let model = Model::replying([
        calls("write", json!({ "path": "out/total", "content": "2.0" })),
        calls("finish", json!({ "output": 2 })),
    ]);
    let body = |parse: &str| {
        format!(
            "def run(input):\n    open('out/log', 'a').write('began')\n    text = open('data/n').read()\n    \
             open('out/total', 'w').write(f'{{{parse}:.2f}}')\n    return {parse}"
        )
    };
    let home = Fixture::new().model(&model).file("out/.keep", "");
    let home = home.with_job(&["read:data", "write:out", "model"], &body("int(text)"));
    home.night("1").exits(0);
    home.night("$2").exits(0);
    let fix = body("int(text.lstrip(\"$\"))");

    home.mend_with(&fix).exits(5).says("in out/total, line 1").says("--expect JSON");
    home.expect(json!(2));

    assert_eq!(home.mend_with(&fix).exits(0).json["repair"]["counts"]["files_unchecked"], 1);
}
