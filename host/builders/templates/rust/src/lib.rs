use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use subharness::{Result, closer_look};

#[derive(Deserialize, JsonSchema)]
struct Input {
    /// Whom to greet.
    name: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Output {
    greeting: String,
}

subharness::program!(run);

fn run(input: Input) -> Result<Output> {
    match input.name.as_deref().unwrap_or("world").trim() {
        "" => closer_look("the name is blank"),
        name => Ok(Output { greeting: format!("Hello, {name}!") }),
    }
}
