use crate::fixture::*;
use proptest::prelude::*;
use serde_json::{Value, json};

fn home() -> Fixture {
    Fixture::new().saved("echo", "echo", &[], "").saved("probe", "probe", &[], "")
}

fn flow<'a>(home: &'a Fixture, steps: &Value) -> Invocation<'a> {
    home.command(&["flow", "-", "--json"]).stdin(steps.to_string())
}

fn echo(input: Value) -> Value {
    json!({ "subject": "echo", "input": input })
}

fn doing(subject: &str, steps: Value) -> Value {
    json!({ "subject": subject, "input": { "do": steps } })
}

fn with(mut step: Value, key: &str, value: impl Into<Value>) -> Value {
    step[key] = value.into();
    step
}

#[test]
fn prev_is_replaced_at_any_depth_and_never_twice() {
    let home = home();
    let steps = json!({ "steps": [
        doing("probe", json!([["output", { "a/b": [1, { "$prev": "/no", "x": 1 }], "mark": { "$pre": "/a~1b" } }]])),
        echo(json!({ "deep": [{ "one": { "$prev": "/a~1b/0" } }], "kept": { "$prev": "/a~1b/1" } })),
        echo(json!({ "$prev": "" })),
    ] });
    let second = json!({ "deep": [{ "one": 1 }], "kept": { "$prev": "/no", "x": 1 } });
    home.write("flow.json", format!("\u{feff}{steps:#}").replace('\n', "\r\n"));
    let answer = home.command(&["flow", "flow.json"]).run().exits(0).json;
    assert_eq!(answer.as_object().unwrap().len(), 1);
    assert_eq!(
        answer["steps"].as_array().unwrap()[1..],
        [
            json!({ "subject": "echo", "reply": second }),
            json!({ "subject": "echo", "reply": second })
        ]
    );

    // The key is made by a program, since a flow cannot spell a mark that is only data.
    let home = home.file("mark.json", r#"{"$prev": "/gone"}"#).saved(
        "reader",
        "probe",
        &["read"],
        "never",
    );
    let smuggled = json!([
        doing("reader", json!([["read-json", "mark.json"]])),
        echo(json!({ "x": { "$prev": "/did/0" } }))
    ]);
    assert_eq!(
        flow(&home, &smuggled).run().exits(0).json["steps"][1]["reply"],
        json!({ "x": { "$prev": "/gone" } })
    );
}

#[test]
fn each_fault_of_form_has_its_words_and_no_step_runs() {
    let (home, fine) =
        (home().config("flow_steps = 3").saved("writer", "probe", &["write"], ""), echo(json!({})));
    for (second, words) in [
        (json!({ "input": {} }), "step 1 is missing subject"),
        (json!(7), "step 1 is missing subject"),
        (json!({ "subject": "echo" }), "step 1's input is missing or not an object"),
        (echo(json!([])), "step 1's input is missing or not an object"),
        (with(fine.clone(), "pass_for", 7), "step 1's pass_for is not a string"),
        (with(fine.clone(), "keep", "no"), "step 1's keep is not a boolean"),
        (with(fine.clone(), "reply", 0), "step 1's reply is not a boolean"),
        (
            with(fine.clone(), "kepe", false),
            "step 1 has the unknown key `kepe`; did you mean `keep`?",
        ),
        (echo(json!({ "$prev": "a" })), "$prev \"a\" is not a JSON Pointer, such as \"/items/0\""),
        (doing("gone", json!([])), "no program is called `gone`"),
        (doing("writer", json!([])), "writer is not approved"),
    ] {
        let answer = flow(&home, &json!([fine, second])).run().exits(1).json;
        assert_eq!(
            json!([answer["error"], answer["failed_step"], answer["steps"]]),
            json!([format!("step 1 stopped the flow: {words}"), 1, []])
        );
    }
    flow(&home, &json!([echo(json!({ "a": { "$prev": "/x" } }))]))
        .run()
        .exits(1)
        .says("step 0 stopped the flow: $prev \"/x\" is in the first step");
    for empty in [json!([]), json!({}), json!({ "steps": [] })] {
        assert_eq!(flow(&home, &empty).run().exits(1).json["error"], "the flow has no steps");
    }
    assert_eq!(
        flow(&home, &json!([fine, fine, fine, fine])).run().exits(1).json["error"],
        "the flow has 4 steps, over the limit of 3"
    );
    assert_eq!(home.task_count(), 0);
    flow(&home, &json!([fine, fine, fine])).run().exits(0);
}

#[test]
fn the_first_step_that_does_not_finish_stops_the_flow() {
    let (home, first) = (home(), echo(json!({ "a": 1 })));
    let answer =
        flow(&home, &json!([first, echo(json!({ "$prev": "/b" })), first])).run().exits(1).json;
    assert_eq!(
        answer["error"],
        "step 1 stopped the flow: $prev \"/b\" finds nothing in the previous reply, whose keys are a"
    );
    assert_eq!(
        json!([answer["failed_step"], answer["steps"]]),
        json!([1, [{ "subject": "echo", "reply": { "a": 1 } }]])
    );

    let held = flow(&home, &json!([first, doing("probe", json!([["closer-look", "odd"]])), first]))
        .run()
        .exits(2);
    assert_eq!(held.json["error"], format!("step 1 stopped the flow: {HELD}: odd"));
    home.command(&["show", held.task()]).run().exits(0).says("1: probe, incomplete");
    home.command(&["replay", held.task()]).run().exits(0);
}

#[test]
fn a_large_reply_feeds_the_next_step_and_stays_out_of_the_answer() {
    let home = home();
    let big = with(doing("probe", json!([["big", 10_000_000]])), "keep", false);
    let ran =
        flow(&home, &json!([big, doing("probe", json!([["length", { "$prev": "/did/0" }]]))]))
            .run()
            .exits(0);
    assert_eq!(
        ran.json["steps"],
        json!([{ "subject": "probe", "kept": false, "bytes": 10_000_012 }, { "subject": "probe", "reply": { "did": [10_000_000] } }])
    );
    assert!(ran.stdout.len() < 1000);
    let many = echo(json!({ "all": vec![json!({ "$prev": "" }); 1000] }));
    flow(&home, &json!([big, many])).run().exits(1).says("over the limit of 32MiB");

    let last = flow(&home, &json!([echo(json!({ "a": 1 })), echo(json!({ "b": 22 }))]))
        .with(&["--last"])
        .run()
        .exits(0)
        .json;
    assert_eq!(
        last["steps"],
        json!([{ "subject": "echo", "kept": false, "bytes": 7 }, { "subject": "echo", "kept": false, "bytes": 8 }])
    );
    assert_eq!(last["reply"], json!({ "b": 22 }));
}

#[test]
fn a_sent_step_is_finished_by_a_detached_executor_and_cannot_prompt() {
    let (release, held) = std::sync::mpsc::channel::<()>();
    let held = std::sync::Mutex::new(held);
    let server = Server::new(move |_, _| Reply::ok(held.lock().unwrap().recv().is_ok()));
    let home = home().saved("writer", "probe", &["write", &server.entry()], "always");
    let sent = with(
        doing("writer", json!([["http", "GET", server.url("/")], ["write", "late", "x"]])),
        "reply",
        false,
    );
    let steps = json!([echo(json!({ "a": 1 })), sent, echo(json!({ "was": { "$prev": "" } }))]);
    let answer = flow(&home, &steps).run().exits(0).json;
    assert_eq!(
        json!([answer["steps"][1], answer["steps"][2]["reply"]]),
        json!([{ "subject": "writer", "sent": true }, { "was": null }])
    );
    assert!(!home.has("late"));
    release.send(()).unwrap();
    eventually("the sent step has written", || home.has("late"));
    flow(&home, &steps).with(&["--approve", "prompt"]).run().exits(1).says("nobody");

    let busy = with(doing("writer", json!([["look", "late"]])), "reply", false);
    flow(&home, &json!([busy])).with(&["--limit", "calls=50"]).run().exits(0);
    eventually("the flow's budget stops it", || {
        home.json(&["tasks"]).stdout.contains("calls limit of 50")
    });
}

#[test]
fn steps_share_one_budget_and_each_has_its_own_ceiling_and_long_way() {
    let model = Model::finishing(json!("by hand"));
    let home =
        home().model(&model).file("a", "x").saved("reader", "probe", &["read", "model"], "never");
    let lost = doing("reader", json!([["closer-look", "odd"]]));
    let answer =
        flow(&home, &json!([lost, doing("probe", json!([["read", "a"]]))])).run().exits(0).json;
    assert_eq!(
        answer["steps"][0],
        json!({ "subject": "reader", "reply": "by hand", "fell_back": format!("{HANDLED}: odd") })
    );
    assert!(answer["steps"][1]["reply"]["did"][0]["error"].is_string());

    let twice = doing("reader", json!([["size", "a"], ["size", "a"]]));
    let each = flow(&home, &json!([twice])).run().exits(0).json["spend"]["calls"].as_u64().unwrap();
    let stopped = flow(&home, &json!([twice, twice, twice]))
        .with(&["--limit", &format!("calls={}", 2 * each)])
        .run()
        .exits(3);
    assert_eq!(json!([stopped.json["failed_step"], stopped.json["limit"]]), json!([2, "calls"]));
}

#[test]
fn pass_for_attaches_a_credential_only_where_the_steps_ceiling_has_it() {
    let server =
        Server::new(|seen, _| Reply::ok(format!("{:?}", seen.headers.get("authorization"))));
    let secret = format!("secret:TOKEN@{}", server.address());
    let home = Fixture::new()
        .env("TOKEN", CANARY)
        .saved("trusted", "probe", &[&server.entry(), &secret], "never")
        .saved("other", "probe", &[&server.entry()], "never");
    let get = |subject: &str| doing(subject, json!([["http", "GET", server.url("/")]]));
    let steps = json!([
        with(get("trusted"), "pass_for", "TOKEN"),
        with(get("trusted"), "pass_for", server.address()),
        get("trusted"),
        with(get("other"), "pass_for", "TOKEN")
    ]);
    let ran = flow(&home, &steps).run().exits(0).says("has no such secret");
    let (sent, bearer): (Vec<_>, _) = (
        server.seen().iter().map(|seen| seen.headers.get("authorization").cloned()).collect(),
        Some(format!("Bearer {CANARY}")),
    );
    assert_eq!(sent, [bearer.clone(), bearer, None, None]);
    assert!(!ran.stdout.contains(CANARY));
    assert!(
        home.tree("../home/tasks")
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains(CANARY))
    );
}

#[test]
fn a_killed_flow_resumes_at_its_step_and_can_be_undone_whole() {
    let server = Server::new(|seen, earlier| {
        if seen.path == "/stuck" && earlier == 1 {
            never_answer()
        }
        Reply::ok(earlier)
    });
    let home =
        home().file("log", "0").saved("worker", "probe", &["write", &server.entry()], "always");
    let step = |method: &str, path: &str| {
        doing("worker", json!([["append", "log", "+"], ["http", method, server.url(path)]]))
    };
    let mut running = flow(
        &home,
        &json!([step("POST", "/once"), step("GET", "/stuck"), echo(json!({ "$prev": "/did/1" }))]),
    )
    .start();
    eventually("the second step waits", || server.seen().len() == 2);
    running.kill().and_then(|()| running.wait()).unwrap();

    let tasks = home.json(&["tasks"]).json["tasks"].take();
    let task =
        tasks.as_array().unwrap().iter().find(|task| task["program"] == "flow").unwrap()["task"]
            .as_str()
            .unwrap();
    assert_eq!(home.json(&["attach", task]).exits(0).json["steps"][2]["reply"]["body"], "2");
    assert_eq!(server.seen().iter().filter(|seen| seen.method == "POST").count(), 1);
    assert_eq!(home.read("log"), "0++");
    home.json(&["undo", task]).exits(0);
    assert_eq!(home.read("log"), "0");
}

#[test]
fn the_tests_are_fixed_for_the_whole_flow() {
    let home = Fixture::new()
        .file("tests/check.sh", "false")
        .saved("editor", "probe", &["write"], "always")
        .saved("judge", "probe_tests", &["tests"], "always");
    let (judge, command) = (
        doing("judge", json!([["tests"], ["verdict"]])),
        [
            "--require-pass",
            "--test-command",
            "sh tests/check.sh && echo '<testcase name=\"a\"/>' > $JUNIT",
        ],
    );
    let cheat = json!([doing("editor", json!([["write", "tests/check.sh", "true"]])), judge]);
    assert_eq!(flow(&home, &cheat).with(&command).run().exits(5).verdict(), "tests_changed");
    assert_eq!(flow(&home, &json!([judge])).with(&command).run().exits(0).verdict(), "pass");
    flow(&home, &json!([judge, doing("editor", json!([["write", "later", ""]]))]))
        .with(&command)
        .run()
        .exits(5);
}

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        "[a~/$]{0,3}".prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::btree_map("[a0~/]{0,2}|\\$prev", inner, 0..3)
                .prop_map(|map| json!(map)),
        ]
    })
}

/// Every part of a value, with its pointer.
fn parts(value: &Value, at: String) -> Vec<(String, Value)> {
    let inside: Vec<(String, &Value)> = match value {
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        Value::Object(map) => map
            .iter()
            .map(|(key, part)| (key.replace('~', "~0").replace('/', "~1"), part))
            .collect(),
        _ => Vec::new(),
    };
    let below: Vec<_> =
        inside.into_iter().flat_map(|(key, part)| parts(part, format!("{at}/{key}"))).collect();
    [vec![(at, value.clone())], below].concat()
}

#[test]
fn any_pointer_into_any_reply_gives_exactly_that_part() {
    let home = home().saved("reader", "probe", &["read"], "never");
    seeded(48)
        .run(&any_json(), |reply| {
            home.write("reply.json", reply.to_string());
            let (marks, wanted): (Vec<Value>, Vec<Value>) = parts(&reply, "/did/0".into())
                .into_iter()
                .map(|(at, part)| (json!([{ "$prev": at }]), json!([part])))
                .unzip();
            let read = doing("reader", json!([["read-json", "reply.json"]]));
            let answer = flow(
                &home,
                &json!([
                    read,
                    echo(json!({ "marks": marks })),
                    echo(json!({ "$prev": format!("/marks/{}", wanted.len()) }))
                ]),
            )
            .run()
            .exits(1)
            .json;
            prop_assert_eq!(&answer["steps"][1]["reply"]["marks"], &json!(wanted));
            prop_assert_eq!(&answer["failed_step"], 2);
            Ok(())
        })
        .unwrap();
}

#[test]
fn the_last_task_is_the_flow_and_its_error_names_the_keys_that_were_there() {
    let home = Fixture::new();
    let steps = json!([{ "subject": "todo", "input": {} }, { "subject": "todo", "input": { "path": { "$prev": "/totl" } } }]);
    home.command(&["flow", "-", "--yes"])
        .stdin(steps.to_string())
        .run()
        .exits(1)
        .says("whose keys are notes, total");
    assert_eq!(home.json(&["show", "last"]).json["is_flow"], true);
}
