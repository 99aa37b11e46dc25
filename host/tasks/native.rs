//! Runs a native script once, and says how it ended, in the terms of any other program.

use crate::capabilities::Capabilities;
use crate::capabilities::printed::Printed;
use crate::capabilities::shell::{NativeScript, ScriptEnding};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::outcome::Halt;
use crate::wasm::admission::Admitted;
use crate::wasm::{Brief, GuestEnd, Leavings, OutputCheck};
use std::sync::Arc;

/// `leavings` is filled in however the script ends.
pub async fn execute(
    admitted: &Admitted,
    gate: &Gate,
    capabilities: &Capabilities,
    brief: &Brief<'_>,
    leavings: &mut Leavings,
) -> Result<GuestEnd, Halt> {
    let budget = gate.budget();
    let program = admitted.program();
    let printed = Arc::new(Printed::new(gate.clone(), brief.told));
    let script = NativeScript {
        program: program.clone(),
        packages: admitted.packages.clone(),
        location: brief.meta.script.clone(),
        arguments: brief.arguments.to_vec(),
        stdin: brief.input.stdin_or_text(),
        printed: printed.clone(),
    };
    let ran = budget.within(capabilities.shell.run_script(gate, script)).await;
    let stdout = printed.take_output();
    leavings.log = printed.take_log();
    if program.is_main() {
        leavings.printed = stdout.clone();
    }
    budget.check()?;
    let (status, ending) = match ran? {
        Ok(ended) => ended,
        Err(Fault::Halt(halt)) => return Err(halt),
        Err(fault @ Fault::Denied(_)) => return Ok(GuestEnd::closer_look(fault.to_string())),
        // Every run would stop here, so it is no job for the long way.
        Err(fault) => return Ok(GuestEnd::Incomplete(fault.to_string())),
    };

    if program.is_main() || ending.is_none() {
        leavings.exit_status = Some(status);
    }
    let detail = Some(leavings.end_of_log().to_owned());
    let schema = brief.manifest.output.as_ref();
    let output = OutputCheck { schema, budget, subprocess: &capabilities.subprocess };
    match ending {
        Some(ScriptEnding::CloserLook(reason)) => Ok(GuestEnd::CloserLook { reason, detail }),
        Some(ScriptEnding::Incomplete(reason)) => Ok(GuestEnd::Incomplete(reason)),
        _ if !brief.manifest.is_done_at(status) => {
            Ok(GuestEnd::CloserLook { reason: format!("it exited with status {status}"), detail })
        }
        _ if program.is_main() => {
            leavings.is_binary = str::from_utf8(&stdout).is_err();
            output.end_with_stdout(stdout, true).await
        }
        Some(ScriptEnding::Done(text)) => output.end_with_json(&text).await,
        None => output.end_with_json("null").await,
    }
}
