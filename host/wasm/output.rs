//! Holding a guest's output to its schema, within the time limit.

use crate::gate::budget::Budget;
use crate::rules::json;
use crate::rules::outcome::Halt;
use crate::rules::schema::Schema;
use crate::system::threads::off_thread;
use serde_json::Value;

/// Below this, parsing takes less time than moving to another thread.
const SMALL: usize = 16 << 10;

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
