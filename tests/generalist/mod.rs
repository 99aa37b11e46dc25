//! What the generalist sees and can do, and the account that it leaves.

#[path = "../../benches/long_way/attempt.rs"]
mod attempt;
#[path = "../../benches/long_way/data.rs"]
mod data;
#[path = "../../benches/long_way/jobs.rs"]
mod jobs;
#[path = "../../benches/long_way/mending.rs"]
mod mending;
#[path = "../../benches/long_way/scripted.rs"]
mod scripted;

mod account;
mod drifted;
mod scripts;
mod seeing;

use crate::fixture::*;
use serde_json::{Value, json};

/// A model that makes these calls in turn, and then finishes.
fn calling(steps: &[(&str, Value)]) -> Model {
    let mut replies: Vec<Value> =
        steps.iter().map(|(tool, arguments)| calls(tool, arguments.clone())).collect();
    replies.push(calls("finish", json!({ "output": "finished" })));
    Model::replying(replies)
}

fn python(source: &str) -> (&'static str, Value) {
    ("script", json!({ "language": "python", "source": source }))
}

fn description_of(model: &Model, tool: &str) -> String {
    let tools = model.requests()[0]["tools"].take();
    let found = tools.as_array().unwrap().iter().find(|one| one["function"]["name"] == tool);
    found.unwrap()["function"]["description"].as_str().unwrap().to_owned()
}
