//! Holding a guest's output to its schema, within the time limit.

use super::ending::GuestEnd;
use super::entry_point::Brief;
use crate::gate::budget::Budget;
use crate::rules::content::Content;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::schema::Schema;
use crate::system::threads::off_thread;
use serde_json::Value;

/// Below this, parsing takes less time than moving to another thread.
const SMALL: usize = 16 << 10;

/// What a command printed is its output: JSON if the manifest has a schema for it, and else text.
pub async fn end_with_stdout(
    stdout: Vec<u8>,
    may_be_binary: bool,
    brief: &Brief<'_>,
    budget: &Budget,
) -> Result<GuestEnd, Halt> {
    let text = match Content::of(stdout) {
        Content::Text(text) => text,
        bytes if may_be_binary && brief.manifest.output.is_none() => {
            return Ok(GuestEnd::Done(serde_json::json!(bytes)));
        }
        Content::Bytes { .. } => return Ok(GuestEnd::closer_look("its output is not UTF-8 text")),
    };
    if brief.manifest.output.is_none() {
        return Ok(GuestEnd::Done(text.into()));
    }
    end_with_json(text, brief, budget).await
}

pub async fn end_with_json(
    text: String,
    brief: &Brief<'_>,
    budget: &Budget,
) -> Result<GuestEnd, Halt> {
    budget.fit(Limit::Output, text.len())?;
    match read_output(text, brief.manifest.output.clone(), budget).await? {
        Ok(output) => Ok(GuestEnd::Done(output)),
        Err(why) => Ok(GuestEnd::closer_look(format!("its output {why}"))),
    }
}

/// The inner error completes "its output …".
pub async fn read_output(
    text: String,
    schema: Option<Schema>,
    budget: &Budget,
) -> Result<Result<Value, String>, Halt> {
    let is_quick = schema.as_ref().is_none_or(|schema| schema.is_quick_on(text.len()));
    if text.len() < SMALL && is_quick {
        return Ok(parse_and_check(&text, schema.as_ref()));
    }
    budget.within(off_thread(move || parse_and_check(&text, schema.as_ref()))).await
}

fn parse_and_check(text: &str, schema: Option<&Schema>) -> Result<Value, String> {
    let value =
        json::parse_guest_output(text).map_err(|why| format!("is not usable JSON ({why})"))?;
    if let Some(schema) = schema {
        schema.check(&value).map_err(|why| format!("does not fit its schema: {why}"))?;
    }
    Ok(value)
}
