//! Reading the two calls that end a job.

use crate::subharness::host::belt;
use serde_json::Value;
use serde_json::value::RawValue;
use std::collections::BTreeMap;

/// The output that a call of `finish` gives, or what the model must put right. Where
/// `is_plain_text`, what a script printed is not read as JSON.
pub fn output_of(arguments: &str, is_plain_text: bool) -> Result<String, String> {
    // The output stays as the model wrote it, since parsing would round a large integer.
    let arguments: BTreeMap<String, &RawValue> = serde_json::from_str(arguments)
        .map_err(|why| format!("the arguments are not JSON: {why}"))?;
    let given = arguments.get("output").map(|output| output.get());
    let wants_printed = arguments.get("printed").is_some_and(|printed| printed.get() == "true");
    // Some models fill in every argument, with an empty value for those that they do not mean.
    if wants_printed && matches!(given, None | Some("null" | "\"\"")) {
        return printed_output(is_plain_text);
    }
    let output = checked(given.ok_or("`finish` needs the result under `output`")?)?;
    if wants_printed
        && let Ok(printed) = printed_output(is_plain_text)
        && !is_the_same(&printed, &output)
    {
        return Err("`output` is not what the script printed; give only one of the two".into());
    }
    Ok(output)
}

fn checked(output: &str) -> Result<String, String> {
    let Err(misfit) = belt::check_output(output) else { return Ok(output.to_owned()) };
    // Models often put an object in a string.
    match serde_json::from_str::<String>(output) {
        Ok(inner) if belt::check_output(&inner).is_ok() => Ok(inner),
        _ => Err(misfit),
    }
}

fn is_the_same(printed: &str, output: &str) -> bool {
    match (serde_json::from_str::<Value>(printed), serde_json::from_str(output)) {
        (Ok(Value::String(printed)), Ok(Value::String(output))) => printed.trim() == output.trim(),
        (Ok(printed), Ok(output)) => printed == output,
        _ => false,
    }
}

fn printed_output(is_plain_text: bool) -> Result<String, String> {
    let printed = belt::last_printed()
        .ok_or("`printed` needs a script that ended well just before; or give `output`")?;
    let output = if is_plain_text { Value::from(printed).to_string() } else { printed };
    belt::check_output(&output)?;
    Ok(output)
}

pub fn reason_of(arguments: &str) -> String {
    let arguments: Value = serde_json::from_str(arguments).unwrap_or_default();
    arguments["reason"].as_str().unwrap_or_default().to_owned()
}
