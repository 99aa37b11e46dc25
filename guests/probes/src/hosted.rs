//! The steps of each capability. Only a probe that calls one of these imports its interface.

use crate::{Answer, Step};
use serde_json::json;
use subharness::{memory, modes, shell};

pub fn shell(step: &Step<'_>) -> Answer {
    let shell::Finished { status, stdout, stderr, cut } = match step.0[2].as_str() {
        Some(input) => shell::run_with_input(step.text(1), input)?,
        None => shell::run(step.text(1))?,
    };
    Ok(json!({ "status": status, "stdout": stdout, "stderr": stderr, "cut": cut }))
}

pub fn model(step: &Step<'_>) -> Answer {
    Ok(subharness::model::ask(step.text(1))?.into())
}

/// A mode is in octal.
pub fn mode(step: &Step<'_>) -> Answer {
    if step.text(0) == "chmod" {
        return Ok(modes::set(step.text(1), u32::from_str_radix(step.text(2), 8)?)?.into());
    }
    Ok(format!("{:o}", modes::get(step.text(1))?).into())
}

pub fn sql(step: &Step<'_>) -> Answer {
    let parameters = step.0[3].as_array().cloned().unwrap_or_default();
    Ok(subharness::sql::query(step.text(1), step.text(2), &parameters)?.rows.into())
}

pub fn ask(step: &Step<'_>) -> Answer {
    Ok(subharness::ask(step.text(1), step.0[2].as_str())?.into())
}

pub fn memory(step: &Step<'_>) -> Answer {
    match step.text(0) {
        "recall" => Ok(memory::get(step.text(1))?.into()),
        "note" => Ok(memory::set(step.text(1), step.text(2))?.into()),
        "keys" => Ok(memory::keys()?.into()),
        _ => step.unknown(),
    }
}

pub fn call(step: &Step<'_>) -> Answer {
    Ok(subharness::programs::call(step.text(1), &step.0[2])?)
}

pub fn tool(step: &Step<'_>) -> Answer {
    Ok(subharness::tools::call(step.text(1), step.text(2), &step.0[3])?)
}
