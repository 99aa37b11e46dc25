//! Holding a guest's output to its schema, within the time limit.

use super::ending::GuestEnd;
use crate::gate::budget::Budget;
use crate::rules::content::Content;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::schema::Schema;
use crate::system::checks::check_schema;
use crate::system::subprocess::Subprocess;
use crate::system::threads::off_thread;
use serde_json::Value;

/// Below this, parsing takes less time than moving to another thread.
const SMALL: usize = 16 << 10;

pub struct OutputCheck<'a> {
    pub schema: Option<&'a Schema>,
    pub budget: &'a Budget,
    pub subprocess: &'a Subprocess,
}

impl OutputCheck<'_> {
    /// What a command printed is its output: JSON if there is a schema for it, and else text.
    pub async fn end_with_stdout(
        &self,
        stdout: Vec<u8>,
        may_be_binary: bool,
    ) -> Result<GuestEnd, Halt> {
        let text = match Content::of(stdout) {
            Content::Text(text) => text,
            bytes if may_be_binary && self.schema.is_none() => {
                return Ok(GuestEnd::Done(serde_json::json!(bytes)));
            }
            Content::Bytes { .. } => {
                return Ok(GuestEnd::closer_look("its output is not UTF-8 text"));
            }
        };
        if self.schema.is_none() {
            return Ok(GuestEnd::Done(text.into()));
        }
        self.end_with_json(&text).await
    }

    pub async fn end_with_json(&self, text: &str) -> Result<GuestEnd, Halt> {
        self.budget.fit(Limit::Output, text.len())?;
        match self.read(text).await? {
            Ok(output) => Ok(GuestEnd::Done(output)),
            Err(why) => Ok(GuestEnd::closer_look(format!("its output {why}"))),
        }
    }

    /// The inner error completes "its output …".
    pub async fn read(&self, text: &str) -> Result<Result<Value, String>, Halt> {
        let parsed = if text.len() < SMALL {
            json::parse_guest_output(text)
        } else {
            let text = text.to_owned();
            self.budget.within(off_thread(move || json::parse_guest_output(&text))).await?
        };
        let value = match parsed {
            Ok(value) => value,
            Err(why) => return Ok(Err(format!("is not usable JSON ({why})"))),
        };
        if let Some(schema) = self.schema {
            let checking = check_schema(self.subprocess, schema, &value, text.len());
            if let Err(why) = self.budget.within(checking).await? {
                return Ok(Err(format!("does not fit its schema: {why}")));
            }
        }
        Ok(Ok(value))
    }
}
