//! Whole conversations.

use super::mocks::{Provider, TOKEN, check_arrays};
use crate::fixture::*;
use rustix::process::Signal;
use serde_json::{Value, json};

fn with_files(provider: Provider, server: &Server) -> Fixture {
    provider.set_up(Fixture::new().file("a", "three").file("b", "four"), server)
}

fn lose_the_bet(home: &Fixture) -> Invocation<'_> {
    home.probe_with(&["read", "model"], "output.type = 'array'", json!([["trap"]])).always()
}

/// Takes every field of this name out of a request.
fn drop_field(value: &mut Value, name: &str) {
    match value {
        Value::Object(fields) => {
            fields.remove(name);
            fields.values_mut().for_each(|field| drop_field(field, name));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| drop_field(item, name)),
        _ => {}
    }
}

#[test]
fn each_provider_accepts_a_long_way_of_three_turns_and_would_refuse_less() {
    let needed =
        ["encrypted_content", "signature", "extra_content", "reasoning_content", "thinking"];
    for (provider, field) in Provider::ALL.into_iter().zip(needed) {
        let model = provider.server();
        let home = with_files(provider, &model);

        let ran = lose_the_bet(&home).run().exits(0).json;

        assert_eq!(ran["output"], json!([7]), "{provider:?}");
        assert_eq!(ran["spend"]["tokens"], 300, "{provider:?}");
        let last = model.seen().pop().unwrap();
        assert!(last.body.contains("three") && last.body.contains("four"));
        for field in [field, "items"] {
            let mut request = serde_json::from_str(&last.body).unwrap();
            drop_field(&mut request, field);
            assert!(provider.answer(&last.path, &request).is_err(), "{provider:?}, no {field}");
        }
        home.json(&["replay", "last"]).exits(0);
        assert!(!format!("{:?}", home.sh("cat ../home/tasks/*/journal.jsonl")).contains(TOKEN));
    }
}

#[test]
fn a_recovered_long_way_still_sends_its_turns_back_whole() {
    for provider in Provider::ALL {
        let model = Server::new(move |seen, earlier| {
            if earlier == 2 {
                never_answer();
            }
            match provider.answer(&seen.path, &serde_json::from_str(&seen.body).unwrap()) {
                Ok(answer) => Reply::ok(answer),
                Err(why) => Reply(400, Vec::new(), why),
            }
        });
        let home = with_files(provider, &model).env("SUBHARNESS_REPLY_TOKENS", "8000");
        let host = lose_the_bet(&home).start();
        eventually("it waits for the third reply", || model.seen().len() == 3);
        signal(&host, Signal::KILL);
        Ran::of(host);

        assert_eq!(home.json(&["attach", "last"]).exits(0).json["output"], json!([7]));
        assert_eq!(model.seen()[3].body, model.seen()[2].body, "{provider:?}");
    }
}

#[test]
fn claude_is_asked_to_cache_and_its_thinking_is_dropped_once_what_it_signed_has_changed() {
    let model = Provider::Claude.server();
    let home = with_files(Provider::Claude, &model).config("context_tokens = 24000");
    let home = home.file("a", "1".repeat(9000)).file("b", "2".repeat(9000));

    lose_the_bet(&home).run().exits(0);

    let requests = model.requests();
    let has_thinking = Vec::from_iter(requests.iter().map(|one| one.to_string().contains("Hm.")));
    assert_eq!(has_thinking, [false, true, true, false]);
    assert_eq!(requests[0]["cache_control"], json!({ "type": "ephemeral" }));
}

#[test]
fn doctor_makes_a_real_tool_call_only_when_asked_and_says_what_happened() {
    for provider in Provider::ALL {
        let model = provider.server();
        let home = with_files(provider, &model);
        assert_eq!(home.json(&["doctor"]).exits(0).json.get("model_check"), None);
        assert!(model.seen().is_empty());

        let check = home.json(&["doctor", "--model"]).exits(0).json["model_check"].take();

        assert_eq!((&check["works"], &check["tokens"]), (&json!(true), &json!(200)), "{check}");
    }
    let doctor = |home: Fixture| home.command(&["doctor", "--model"]).run().exits(1);
    doctor(Fixture::new()).says("no model is set up");
    doctor(Fixture::new().model(&Model::replying([says("Many.")]))).says("did not call the tool");
    doctor(Fixture::new().model(&Provider::Gemini.server())).says("answered 401");
    let forgetful = Model(Server::new(|_, earlier| match earlier {
        0 => Model::reply(&calls("count_rows", json!({}))),
        _ => Reply(400, Vec::new(), "\u{1b}[2Jno role `tool`".into()),
    }));
    doctor(Fixture::new().model(&forgetful)).says("called the tool, and then").says("\\u{1b}[2J");
}

#[test]
fn every_array_in_an_mcp_tool_has_items() {
    let manifest =
        "name = 'lists'\ninput.properties.names.type = 'array'\ninput.properties.any = true";
    let home = Fixture::new();
    let program = home.program("probe", &[], manifest);
    home.json(&["save", &program, "--why", "a test"]).exits(0);
    home.json(&["approve", "lists", "--yes", "--mode", "never"]).exits(0);

    let mut client = Mcp::start(&home, &[]);
    let id = client.request("tools/list", json!({}));
    let tools = client.answer(id);

    assert!(tools.to_string().contains("\"names\""));
    assert_eq!(check_arrays(&tools), Ok(()), "{tools}");
}

#[test]
fn a_turn_of_claudes_that_is_only_thinking_is_not_sent_back() {
    let model = Model(Server::new(|_, earlier| {
        let thinking = json!({ "type": "thinking", "thinking": "Hm.", "signature": "s" });
        let input = json!({ "output": [] });
        let finish = json!({ "type": "tool_use", "id": "1", "name": "finish", "input": input });
        Reply::ok(json!({ "content": [if earlier == 0 { thinking } else { finish }] }))
    }));

    lose_the_bet(&with_files(Provider::Claude, &model)).run().exits(0);

    assert!(!model.seen()[1].body.contains("assistant"));
}
