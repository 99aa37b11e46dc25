//! The smallest program: its output is its input.

use subharness::{Result, Value};

fn run(input: Value) -> Result<Value> {
    Ok(input)
}

subharness::program!(run, without_schemas);
