use crate::fixture::*;
use serde_json::json;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

const KEY: &str = "sk-the-models-own-key";

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_says() {
    let times = Arc::new(Mutex::new(Vec::new()));
    let noted = times.clone();
    let model = Model(Server::new(move |_, earlier| {
        noted.lock().unwrap().push(Instant::now());
        if earlier == 0 {
            Reply(429, vec![("retry-after", "1".into())], String::new())
        } else {
            Model::reply(&says("hello"))
        }
    }));
    let ran = Fixture::new()
        .model(&model)
        .env("OPENAI_API_KEY", KEY)
        .probe(&["model"], json!([["model", "hi"]]));

    assert_eq!(ran.json["spend"]["tokens"], 100);
    assert_eq!(
        (ran.did(), &model.seen()[1].headers["authorization"]),
        (json!(["hello"]), &format!("Bearer {KEY}"))
    );
    let times = times.lock().unwrap();
    assert!(times[1] - times[0] >= Duration::from_secs(1));
}

#[test]
fn a_rejected_key_is_not_retried_or_repeated() {
    let model = Model(Server::new(|_, _| Reply(401, Vec::new(), format!("{KEY} is wrong"))));
    let ran = Fixture::new()
        .model(&model)
        .env("OPENAI_API_KEY", KEY)
        .probe(&["model"], json!([["model", "hi"]]))
        .says("401");
    assert!(model.seen().len() == 1 && !ran.stdout.contains(KEY));
}

#[test]
fn no_address_is_assumed_from_a_name() {
    let home = Fixture::new().env("SUBHARNESS_MODEL", "gpt");
    assert_eq!(home.json(&["doctor"]).json["model"], json!(null));
    home.probe(&["model"], json!([["model", "hi"]])).says("no model is set up");
}

#[test]
fn the_long_way_works_over_anthropics_protocol() {
    let server = Server::new(|_, earlier| {
        let (name, input) =
            [("read", json!({ "path": "a" })), ("finish", json!({ "output": 7 }))][earlier].clone();
        let content = json!([{ "type": "text", "text": "Looking." }, { "type": "tool_use", "id": "t1", "name": name, "input": input }]);
        Reply::ok(
            json!({ "content": content, "usage": { "input_tokens": 20, "output_tokens": 5 } }),
        )
    });
    let home = Fixture::new().file("a", "seven").env("ANTHROPIC_API_KEY", KEY);
    let home = home.config(&format!("model = 'claude'\nanthropic_base_url = '{}'", server.url("")));

    let ran = home.probe(&["read", "model"], json!([["trap"]])).exits(0).json;
    assert_eq!((&ran["output"], &ran["spend"]["tokens"]), (&json!(7), &json!(50)));
    let seen = &server.seen()[1];
    assert_eq!(
        (&*seen.path, &*seen.headers["x-api-key"], &*seen.headers["anthropic-version"]),
        ("/v1/messages", KEY, "2023-06-01")
    );
    let request = &Model(server).requests()[1];
    assert_eq!(
        request["messages"][2],
        json!({ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "t1", "content": "seven" }] })
    );
    assert_eq!(request["tools"][0]["input_schema"]["required"], json!(["path"]));
}
