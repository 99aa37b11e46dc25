//! Replies that are no answer, and errors that are not worth another try.

use super::mocks::Provider;
use crate::fixture::*;
use serde_json::{Value, json};

fn asked(provider: Provider, answer: &Value) -> Ran {
    let answer = answer.clone();
    let server = Server::new(move |_, _| Reply::ok(&answer));
    provider.set_up(Fixture::new(), &server).probe(&["model"], json!([["model", "hi"]]))
}

fn choice(message: Value, finish_reason: &str) -> Value {
    let choice = json!({ "message": message, "finish_reason": finish_reason });
    json!({ "choices": [choice], "usage": { "total_tokens": 100 } })
}

#[test]
fn a_reply_that_was_cut_or_refused_is_an_error_and_its_tokens_are_spent() {
    use Provider::{Claude, Gemini, OpenAi};
    let usage = json!({ "input_tokens": 90, "output_tokens": 10 });
    let claude = |reason: &str| {
        let content = json!([{ "type": "text", "text": "The total is 12" }]);
        let details = json!({ "explanation": "Not that." });
        json!({ "content": content, "stop_reason": reason, "stop_details": details, "usage": usage })
    };
    let openai = |status: &str, reason: &str, part: Value| {
        let output = json!([{ "type": "message", "content": [part] }]);
        let details = json!({ "reason": reason });
        json!({ "status": status, "incomplete_details": details, "output": output, "usage": usage })
    };
    let half = || json!({ "type": "output_text", "text": "The total is 12" });
    let refusal = || json!({ "type": "refusal", "refusal": "Not that." });
    for (provider, answer, words) in [
        (Gemini, choice(says("The total is 12"), "length"), "cut short"),
        (Gemini, choice(says(""), "length"), "raise reply_tokens"),
        (Gemini, choice(says(" "), "stop"), "said nothing"),
        (Gemini, choice(json!(null), "content_filter: SAFETY"), "refused: content_filter: SAFETY"),
        (Gemini, choice(json!({ "refusal": "Not that." }), "stop"), "refused: Not that."),
        (Gemini, choice(json!({ "content": [refusal()] }), "stop"), "refused: Not that."),
        (Gemini, choice(says("The"), "insufficient_system_resource"), "did not finish"),
        (Claude, claude("max_tokens"), "cut short"),
        (Claude, claude("model_context_window_exceeded"), "cut short"),
        (Claude, claude("refusal"), "refused: Not that."),
        (OpenAi, openai("incomplete", "max_output_tokens", half()), "cut short"),
        (OpenAi, openai("incomplete", "content_filter", half()), "refused"),
        (OpenAi, openai("failed", "", half()), "did not finish"),
        (OpenAi, openai("completed", "", refusal()), "refused: Not that."),
    ] {
        let ran = asked(provider, &answer);

        assert_eq!(ran.json["spend"]["tokens"], 100, "{answer}");
        let error = ran.did()[0]["error"].to_string();
        assert!(error.contains(words), "{error} from {answer}");
    }
    assert_eq!(asked(Claude, &claude("end_turn")).did(), json!(["The total is 12"]));
    assert_eq!(asked(OpenAi, &openai("completed", "", half())).did(), json!(["The total is 12"]));
}

#[test]
fn content_can_be_a_list_of_parts() {
    let text = |text: &str| json!({ "type": "text", "text": text });
    let parts =
        json!([{ "type": "thinking", "thinking": [text("Hm.")] }, text("one "), text("two")]);

    let ran = asked(Provider::Mistral, &choice(json!({ "content": parts }), "stop"));

    assert_eq!(ran.did(), json!(["one two"]));
}

#[test]
fn the_generalist_never_acts_on_a_cut_reply_and_asks_again_once() {
    for (cuts, exit) in [(1, 0), (2, 2)] {
        let model = Model(Server::new(move |_, earlier| {
            let output = if earlier < cuts { 12 } else { 1234 };
            let reason = if earlier < cuts { "length" } else { "tool_calls" };
            Reply::ok(choice(calls("finish", json!({ "output": output })), reason))
        }));
        let home = Fixture::new().model(&model);

        let ran = home.probe(&["model"], json!([["trap"]])).exits(exit);

        assert_eq!(ran.json["output"], if exit == 0 { json!(1234) } else { json!(null) });
        assert!(model.told(1).contains("too long"));
        home.json(&["replay", "last"]).exits(0);
        home.command(&["show", "last"]).run().says("the reply was cut short");
    }
}

#[test]
fn a_spent_quota_is_not_tried_again_and_a_busy_minute_is() {
    let quota =
        |id: &str| json!({ "error": { "details": [{ "violations": [{ "quotaId": id }] }] } });
    for (body, headers, requests) in [
        (json!({ "error": { "type": "insufficient_quota" } }), vec![], 1),
        (quota("GenerateRequestsPerDayPerProjectPerModel"), vec![], 1),
        (json!({}), vec![("x-should-retry", "false".to_owned())], 1),
        (
            quota("GenerateRequestsPerMinutePerProjectPerModel"),
            vec![("retry-after", "0".into())],
            4,
        ),
    ] {
        let model = Model(Server::new(move |_, _| Reply(429, headers.clone(), body.to_string())));

        Fixture::new().model(&model).probe(&["model"], json!([["model", "hi"]])).says("429");

        assert_eq!(model.seen().len(), requests);
    }
}
