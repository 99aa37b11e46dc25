//! What the scripted twins share: replies from a saved case, used up in order.

use crate::gate::fault::Fault;
use crate::system::threads::lock;
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};
use std::sync::Mutex;

pub fn no_reply_left(what: &str) -> Fault {
    Fault::Failed(format!("the case has no reply left for {what}"))
}

/// The results under each `call:PROGRAM` or `mcp:SERVER/TOOL` entry.
pub type Results = BTreeMap<String, VecDeque<Value>>;

pub struct ScriptedResults(Mutex<Results>);

impl ScriptedResults {
    pub fn new(results: Results) -> Self {
        Self(Mutex::new(results))
    }

    pub fn next(&self, entry: &str) -> Result<Value, Fault> {
        let next = lock(&self.0).get_mut(entry).and_then(VecDeque::pop_front);
        next.ok_or_else(|| no_reply_left(entry))
    }
}
