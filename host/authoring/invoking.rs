//! Making a program of one ordinary WIT function of somebody's component.

use crate::rules::admission::Role;
use crate::rules::error::{Error, Result};
use crate::rules::program::Program;
use crate::tasks::executor::Executor;
use crate::tasks::services::Services;
use serde_json::json;

pub async fn invoking(
    services: &Services,
    program: &Program,
    function: &str,
    executor: &Executor,
) -> Result<Program> {
    let named = program.with_defaults(json!({ "invoke": function }))?;
    if let Some(own) = &named.manifest().invoke
        && own != function
    {
        let message = format!("the manifest of {} invokes `{own}`", program.name());
        let help = "give it another manifest to call another function";
        return Err(Error::invalid(message).with_help(help));
    }
    let admitted = services.admit(&named, Role::Program, executor).await?;
    let Some(Ok(schemas)) = admitted.function().map(|function| function.schemas()) else {
        let message = "a script has only its `run` function";
        return Err(Error::invalid(message).with_help("leave out --invoke"));
    };
    named.with_defaults(json!({ "input": schemas.input, "output": schemas.output }))
}
