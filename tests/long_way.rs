use crate::fixture::*;
use rustix::process::Signal;
use serde_json::{Value, json};

const SCHEMA: &str =
    "purpose = 'Count the sheep.'\noutput = { type = 'object', required = ['sheep'] }";
const GUARD: &str =
    "\n[[guards]]\nkind = 'field'\nfield = 'flock'\nbecause = '  there is no flock '";

/// Each way to lose the bet: the rest of the manifest, the steps, and the reason that is given.
fn lost_bets() -> [(String, Value, &'static str); 6] {
    [
        (format!("{SCHEMA}{GUARD}"), json!([]), ": there is no flock"),
        (SCHEMA.into(), json!([["trap"]]), ": it stopped before it had an answer"),
        (
            SCHEMA.into(),
            json!([["output", {}]]),
            ": its output does not fit its schema: \"sheep\" is a required property",
        ),
        (SCHEMA.into(), json!([["exit", 0]]), ": it exited without giving a result"),
        (SCHEMA.into(), json!([["closer-look", " goats\n"]]), ": goats"),
        (SCHEMA.into(), json!([["closer-look", "  "]]), ""),
    ]
}

#[test]
fn a_lost_bet_is_held_where_the_ceiling_does_not_reach_the_long_way() {
    let model = Model::finishing(json!({ "sheep": 3 }));
    let home = Fixture::new().model(&model);
    for whitelist in [&[][..], &["read"]] {
        for (manifest, steps, reason) in lost_bets() {
            let ran = home
                .probe_with(whitelist, &manifest, steps)
                .always()
                .run()
                .exits(2)
                .says(HELD)
                .json;
            assert_eq!(
                (&ran["state"], &ran["stop"], &ran["error"]),
                (&json!("incomplete"), &json!("held"), &json!(null))
            );
            assert_eq!(ran["incomplete"], format!("{HELD}{reason}"));
        }
    }
    assert!(model.seen().is_empty());
}

#[test]
fn a_lost_bet_goes_the_long_way_with_only_the_ceilings_tools() {
    for (whitelist, belt) in
        [(&[" Bash "][..], &["sh"][..]), (&["read", "model"], &["read", "search"])]
    {
        for (manifest, steps, reason) in lost_bets() {
            let model = Model::finishing(json!({ "sheep": 3 }));
            let ran = Fixture::new()
                .config("script_tool = false")
                .model(&model)
                .probe_with(whitelist, &manifest, steps)
                .always()
                .run()
                .exits(0)
                .json;
            assert_eq!(
                (&ran["output"], &ran["fell_back"]),
                (&json!({ "sheep": 3 }), &json!(format!("{HANDLED}{reason}")))
            );
            assert_eq!(model.belt(), belt);
        }
    }
}

#[test]
fn the_generalist_gets_the_original_input_and_the_job_as_it_stood() {
    let model = Model::replying([
        says("three"),
        calls("read", json!({ "path": "a" })),
        calls("finish", json!({ "output": { "sheep": 3 } })),
    ]);
    let (home, counter) =
        (Fixture::new().file("a", "as it stood").model(&model), Server::saying(""));
    let home = home.config("script_tool = false");
    let program = home.program("probe_model", &["web:127.0.0.1", "sh", "write", "model"], SCHEMA);
    let steps = json!([
        ["model", "?"],
        ["write", "a", "half done"],
        ["http", "POST", counter.url("/count")],
        ["trap"]
    ]);
    let input = format!("{{ \"z\":1.50,\t\"é\" : \"\\u00e9\",\n \"do\": {steps} }} ");

    let ran =
        home.command(&["run", &program, "--json", "--input", &input]).always().run().exits(0).json;
    let told = model.told(1);
    assert!(told.ends_with(&input), "{told}");
    assert!(
        told.contains("Count the sheep.")
            && told.contains("sheep\"]")
            && told.contains(&format!("POST {}", counter.url("/count")))
    );
    assert_eq!(model.told(2), "as it stood");
    let tools = model.requests()[1]["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| tool["function"]["name"].clone())
        .collect::<Value>();
    assert_eq!(tools, json!(["sh", "read", "write", "edit", "web", "search", "finish", "give_up"]));
    assert_eq!((&ran["spend"]["tokens"], &ran["files"]), (&json!(300), &json!([])));
}

#[test]
fn the_generalist_is_held_to_the_programs_ceiling() {
    let listener = Server::saying("");
    let model = Model::replying([
        calls("read", json!({ "path": "private" })),
        calls("sh", json!({ "command": "touch made" })),
        calls("web", json!({ "url": listener.url("/") })),
        calls("read", json!({ "path": "docs/a" })),
        calls("give_up", json!({ "reason": "no sheep here" })),
    ]);
    let home = Fixture::new().file("docs/a", "inside").file("private", CANARY).model(&model);

    let ran = home
        .probe(&["read:docs", "model"], json!([["closer-look"]]))
        .exits(2)
        .says("no sheep here")
        .json;
    assert_eq!(
        (&ran["fell_back"], &ran["output"], ran["denied"].as_array().unwrap().len()),
        (&json!(HANDLED), &json!(null), 3)
    );
    assert_eq!(model.told(4), "inside");
    assert!(
        !json!(model.requests()).to_string().contains(CANARY)
            && !home.has("made")
            && listener.seen().is_empty()
    );
}

#[test]
fn a_malformed_call_is_answered_and_never_ends_as_done() {
    let malformed = [
        calls("read", json!("{\"path\": ")),
        calls("read", json!({ "file": "a" })),
        calls("count", json!({})),
        calls("finish", json!({ "output": { "goats": 1 } })),
        calls("finish", json!({ "sheep": 1 })),
        says("I have counted the sheep."),
        says("{\"name\": \"read\", \"sheep\": 1}"),
        says("<tool_call>[{\"name\": \"finish\", \"arguments\": {\"output\": 3}}]</tool_call>"),
    ];
    let run = |model: &Model| {
        Fixture::new()
            .model(model)
            .probe_with(&["read", "model"], SCHEMA, json!([["trap"]]))
            .always()
            .run()
    };
    for reply in malformed {
        let ran = run(&Model::replying([reply.clone()])).exits(2).json;
        assert_eq!((&ran["stop"], &ran["output"]), (&json!("gave_up"), &json!(null)), "{reply}");

        let mended = Model::replying([reply, says("```json\n{\"sheep\": 3}\n```")]);
        assert_eq!(run(&mended).exits(0).json["output"], json!({ "sheep": 3 }));
    }
}

#[test]
fn an_incomplete_ending_a_cancel_and_a_no_never_start_it() {
    let model = Model::finishing(json!(1));
    let home = Fixture::new().model(&model);
    assert_eq!(
        home.probe(&["model"], json!([["incomplete", "no sheep"]])).exits(2).json["incomplete"],
        "no sheep"
    );

    let host = home
        .probe_with(&["write", "model"], "", json!([["write", "started", ""], ["spin"]]))
        .always()
        .start();
    eventually("it has started", || home.has("started"));
    signal(&host, Signal::INT);
    assert_eq!(Ran::of(host).exits(130).json["stop"], "cancelled");

    let asked = home
        .probe_with(&["write", "model"], "", json!([["write", "b", ""], ["trap"]]))
        .with(&["--yes"]);
    assert_eq!(asked.at_terminal().choose("n").finish().exits(2).json["stop"], "declined");
    assert!(model.seen().is_empty() && !home.has("b"));
}

#[test]
fn a_cancel_reaches_the_generalist() {
    let model = Model(Server::silent());
    let home = Fixture::new().model(&model);
    let host = home.probe_with(&["model"], "", json!([["closer-look"]])).always().start();
    eventually("the model is asked", || !model.seen().is_empty());
    signal(&host, Signal::TERM);
    assert_eq!(Ran::of(host).exits(130).json["fell_back"], HANDLED);
}

#[test]
fn the_card_announces_the_ending_that_a_run_gets() {
    let model = Model::finishing(json!(1));
    let cases = [
        (Fixture::new().model(&model), "model", "", "long_way", 0, HANDLED),
        (Fixture::new().model(&model), "read", "", "held", 2, HELD),
        (
            Fixture::new().model(&model),
            "model",
            "long_way = false",
            "switched_off",
            2,
            "the long way is switched off",
        ),
        (
            Fixture::new(),
            "model",
            "",
            "no_worker",
            1,
            "\"error\":\"there is no worker here to hand this to",
        ),
        (
            Fixture::new().model(&model).config("generalist = 'missing.wasm'"),
            "model",
            "",
            "no_worker",
            1,
            "there is no worker",
        ),
    ];
    for (home, entry, manifest, announced, code, sentence) in cases {
        assert_eq!(
            home.json(&["inspect", &home.program("probe", &[entry], manifest)]).json["closer_look"],
            announced
        );
        home.probe_with(&[entry], manifest, json!([["trap"]]))
            .always()
            .run()
            .exits(code)
            .says(sentence);
    }
    let home = Fixture::new().model(&model);
    home.probe_with(&["model"], "", json!([["trap"]]))
        .always()
        .with(&["--no-long-way"])
        .run()
        .exits(2)
        .says("switched off");
}

#[test]
fn an_operators_generalist_is_admitted_like_any_guest() {
    let model = Model::finishing(json!(1));
    let with = |name| {
        Fixture::new()
            .model(&model)
            .config(&format!("generalist = '{}'", guest(name)))
            .probe(&["bash"], json!([["trap"]]))
    };
    assert_eq!(with("generalist").exits(0).json["output"], 1);
    with("probe_shell").exits(1).says("is not for a generalist");
}

#[test]
fn each_kind_of_guard_passes_and_misses() {
    let model = Model(Server::new(|seen, _| {
        Model::reply(&says(json!({ "reason": "so it is", "answer": seen.body.contains("woolly") })))
    }));
    let home = Fixture::new().file("docs/a", "").file("private", "").model(&model);
    let guards = [
        ("kind = 'file', file = 'docs/a'", "kind = 'file', file = 'docs/b'"),
        ("kind = 'file', file = 'docs'", "kind = 'file', file = 'private'"),
        (
            "kind = 'field', field = 'do', pattern = '^\\['",
            "kind = 'field', field = 'do', pattern = 'x'",
        ),
        ("kind = 'tool', tool = 'cat'", "kind = 'tool', tool = 'no-such-tool'"),
        ("kind = 'judgement', question = 'woolly?'", "kind = 'judgement', question = 'bald?'"),
    ];
    let run = |guards: &str| {
        home.probe_with(
            &["read:docs", "sh", "model"],
            &format!("long_way = false\nguards = [{guards}]"),
            json!([]),
        )
        .always()
        .run()
    };
    for (passing, missing) in guards {
        run(&format!("{{{passing}}}")).exits(0);
        run(&format!("{{{missing}}}")).exits(2).says("needed a closer look");
    }
    run(&format!("{{{}}}, {{{}}}", guards[4].0, guards[0].1)).exits(2);
    assert_eq!(model.seen().len(), 2, "a judgement is checked last");
}
