//! What the operator sets, and is warned of.

use super::mocks::{Provider, TOKEN};
use crate::fixture::*;
use serde_json::json;

#[test]
fn the_operators_cap_and_effort_reach_each_protocol() {
    for (provider, cap, effort) in [
        (Provider::Gemini, "/max_tokens", "/reasoning_effort"),
        (Provider::OpenAi, "/max_output_tokens", "/reasoning/effort"),
        (Provider::Claude, "/max_tokens", "/output_config/effort"),
    ] {
        let model = provider.server();
        let ask = |config: &str| {
            let home = provider.set_up(Fixture::new().config(config), &model);
            home.probe(&["model"], json!([["model", "hi"]])).exits(0);
            let request = model.requests().pop().unwrap();
            json!([request.pointer(cap), request.pointer(effort)])
        };

        assert_eq!(ask(""), json!([16384, null]));
        assert_eq!(ask("reply_tokens = 32000\nreasoning-effort = 'High'"), json!([32000, "high"]));
    }
}

#[test]
fn a_guards_question_has_the_same_room_to_reason() {
    let model = Model::replying([says(json!({ "reason": "so it is", "answer": true }))]);
    let guard = "guards = [{ kind = 'judgement', question = 'Is it?' }]";

    Fixture::new().model(&model).probe_with(&["model"], guard, json!([])).always().run().exits(0);

    assert_eq!(model.requests()[0]["max_tokens"], 16384);
}

#[test]
fn only_the_usual_cap_is_lowered_for_a_server_that_refuses_it() {
    let model = Model(Server::new(|seen, _| {
        if seen.body.contains("\"max_tokens\":4096") {
            return Model::reply(&says("hello"));
        }
        Reply(400, Vec::new(), "max_tokens is too large".into())
    }));
    let twice = json!([["model", "hi"], ["model", "hi"]]);
    let home = Fixture::new().model(&model);

    assert_eq!(home.probe(&["model"], twice).did(), json!(["hello", "hello"]));
    let home = home.config("reply_tokens = 9000");
    home.probe(&["model"], json!([["model", "hi"]])).says("max_tokens is too large");

    let caps = Vec::from_iter(model.requests().iter().map(|one| one["max_tokens"].clone()));
    assert_eq!(caps, [16384, 8192, 4096, 4096, 9000]);
}

#[test]
fn a_setting_that_makes_no_sense_is_named() {
    for (name, value, words) in [
        ("SUBHARNESS_REPLY_TOKENS", "many", "reply_tokens in the settings, is not a number"),
        ("SUBHARNESS_CONTEXT_TOKENS", "0", "context_tokens in the settings, is not a number"),
        ("SUBHARNESS_OPENAI_API", "assistants", "responses or chat"),
    ] {
        let home = Fixture::new().model(&Model::finishing(json!(1))).env(name, value);

        home.command(&["doctor"]).run().exits(1).says(words);
    }
}

#[test]
fn the_token_stays_in_the_host_while_the_model_uses_it() {
    let read =
        |home: &Fixture| home.probe(&["env:ANTHROPIC_AUTH_TOKEN"], json!([["env"]])).exits(0);
    let home = Fixture::new().env("ANTHROPIC_AUTH_TOKEN", TOKEN);
    read(&home).says(TOKEN);

    let ran = read(&Provider::Claude.set_up(home, &Provider::Claude.server()));

    assert!(!ran.says("stays in the host").stdout.contains(TOKEN));
}

fn ollama(context: u64) -> Model {
    Model(Server::new(move |seen, _| {
        if seen.path == "/api/ps" {
            let loaded = json!({ "name": "scripted:latest", "context_length": context });
            return Reply::ok(json!({ "models": [loaded] }));
        }
        let message = if seen.body.contains("\"role\":\"tool\"") {
            calls("finish", json!({ "output": 1 }))
        } else if seen.body.contains("count_rows") {
            calls("count_rows", json!({}))
        } else {
            calls("read", json!({ "path": "a" }))
        };
        Reply::ok(json!({ "choices": [{ "message": message }], "system_fingerprint": "fp_ollama" }))
    }))
}

#[test]
fn ollamas_small_context_is_warned_of_and_the_long_way_keeps_inside_it() {
    for (context, is_small) in [(4096, true), (64_000, false)] {
        let model = ollama(context);
        let home = Fixture::new().file("a", "words ".repeat(3500)).model(&model);

        let ran = home.probe(&["read", "model"], json!([["trap"]])).exits(0);

        assert_eq!(ran.stderr.contains("a context of only 4096 tokens"), is_small, "{ran}");
        assert_eq!(model.seen()[2].body.len() < 4096 * 3, is_small);
        let checked = home.command(&["doctor", "--model"]).run().exits(0);
        assert_eq!(checked.stdout.contains("OLLAMA_CONTEXT_LENGTH"), is_small, "{checked}");
    }
}

#[test]
fn a_request_that_ollama_must_have_cut_is_never_answered_in_silence() {
    let model = ollama(16_384);
    let home = Fixture::new().model(&model);
    let ask = |digits: usize| home.probe(&["model"], json!([["model", "1".repeat(digits)]]));

    assert_eq!(ask(15_000).stderr, "");
    ask(20_000).says("warning: a request of about");
    assert!(ask(40_000).did()[0]["error"].to_string().contains("too long for Ollama"));
}

#[test]
fn doctor_warns_of_ollamas_port_without_asking_it() {
    let home =
        Fixture::new().config("model = 'a'\nopenai_base_url = 'http://ollama.invalid:11434'");

    home.command(&["doctor"]).run().exits(0).says("OLLAMA_CONTEXT_LENGTH");
    let home = home.env("SUBHARNESS_CONTEXT_TOKENS", "64000");
    assert_eq!(home.json(&["doctor"]).json.get("model_warning"), None);
}
