//! A tool's result, as the one JSON value that a guest gets.

use rmcp::model::CallToolResult;
use serde_json::{Value, json};

/// Its structured content, or else its text. Any files, images and links stand beside those.
pub fn to_value(result: CallToolResult) -> Result<Value, String> {
    let mut texts = Vec::new();
    let mut others = Vec::new();
    for part in &result.content {
        match part.as_text() {
            Some(text) => texts.push(text.text.as_str()),
            None => others.push(part),
        }
    }
    let text = texts.join("\n");
    if result.is_error == Some(true) {
        return Err(text);
    }
    Ok(match result.structured_content {
        None if others.is_empty() => text.into(),
        None => json!({ "text": text, "content": others }),
        Some(structured) if others.is_empty() => structured,
        Some(Value::Object(mut fields)) => {
            fields.insert("_content".into(), json!(others));
            fields.into()
        }
        Some(structured) => json!({ "value": structured, "content": others }),
    })
}
