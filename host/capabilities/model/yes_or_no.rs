//! Putting a yes-or-no question to a model.

use super::chat::Chat;
use crate::rules::json;
use crate::rules::text::shorten;
use serde_json::{Value, json};

#[derive(Debug)]
pub struct YesOrNo {
    pub is_yes: bool,
    pub reason: String,
}

/// Asks for a reason and then a boolean under `key`.
pub fn chat(system: &str, text: String, key: &str) -> Chat {
    let schema = json!({
        "type": "object",
        "properties": { "reason": { "type": "string" }, key: { "type": "boolean" } },
        "required": ["reason", key],
        "additionalProperties": false,
    });
    Chat { reply_schema: Some(schema), ..Chat::question(system, text) }
}

/// Reads the reply to [`chat`]. Anything but a boolean is no answer.
pub fn read(reply: &str, key: &str) -> Result<YesOrNo, String> {
    let answer = object_in(reply).unwrap_or_default();
    let Some(is_yes) = answer[key].as_bool() else {
        return Err(format!("the model said neither yes nor no: {}", shorten(reply.trim(), 200)));
    };
    let reason = answer["reason"].as_str().unwrap_or("no reason was given");
    Ok(YesOrNo { is_yes, reason: shorten(reason.trim(), 1000).into() })
}

/// Models wrap JSON in prose and code fences.
fn object_in(reply: &str) -> Option<Value> {
    let object = reply.get(reply.find('{')?..=reply.rfind('}')?)?;
    json::parse("the reply", object).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_boolean_is_an_answer() {
        let answer =
            read("Sure:\n```json\n{\"reason\": \" no \", \"ok\": false}\n```", "ok").unwrap();

        assert!(!answer.is_yes);
        assert_eq!(answer.reason, "no");
        for reply in ["yes", r#"{"ok": "true"}"#, "} {", ""] {
            assert!(read(reply, "ok").is_err(), "{reply}");
        }
    }
}
