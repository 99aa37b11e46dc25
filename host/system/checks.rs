//! Holding JSON to a manifest's schema, and text to its pattern. A check that may take long is made
//! in a subprocess, and stops when its future is dropped.

use super::subprocess::{Failure, Subprocess, Work};
use crate::rules::guard;
use crate::rules::schema::Schema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

/// The largest JSON takes about half of this.
const MEMORY: u64 = 1 << 30;

#[derive(Serialize, Deserialize)]
pub struct CheckSchema(Schema);

impl Work for CheckSchema {
    const NAME: &str = "schema";

    fn perform(self, text: &[u8], _: &CancellationToken) -> Result<Vec<u8>, String> {
        self.0.check(&serde_json::from_slice(text).map_err(|why| why.to_string())?)?;
        Ok(Vec::new())
    }
}

#[derive(Serialize, Deserialize)]
pub struct MatchPattern(String);

impl Work for MatchPattern {
    const NAME: &str = "pattern";

    fn perform(self, text: &[u8], _: &CancellationToken) -> Result<Vec<u8>, String> {
        let is_match = guard::is_match(&self.0, &String::from_utf8_lossy(text))?;
        Ok(vec![is_match.into()])
    }
}

/// Says where and how a value does not fit. `length` is that of its text.
pub async fn check_schema(
    subprocess: &Subprocess,
    schema: &Schema,
    value: &Value,
    length: usize,
) -> Result<(), String> {
    if schema.is_quick_on(length) {
        return schema.check(value);
    }
    match subprocess.run(CheckSchema(schema.clone()), value.to_string().into(), MEMORY).await {
        Ok(_) => Ok(()),
        Err(Failure::Said(misfit)) => Err(misfit),
        Err(Failure::OutOfMemory) => Err("the check needs more than its limit of 1GiB".into()),
        Err(Failure::Broken(why)) => Err(format!("it could not be checked, since {why}")),
    }
}

pub async fn is_match(
    subprocess: &Subprocess,
    pattern: &str,
    text: String,
) -> Result<bool, String> {
    if guard::is_quick_to_match(pattern, text.len()) {
        return guard::is_match(pattern, &text);
    }
    let answer = subprocess.run(MatchPattern(pattern.to_owned()), text.into(), MEMORY).await;
    Ok(answer.map_err(|failure| failure.to_string())? == [1])
}
