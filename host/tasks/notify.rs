//! Telling the operator's `notify` command of an ending that needs a look.

use super::assignment::secrets_of;
use super::executor::Executor;
use crate::rules::event::Event;
use crate::rules::landing::Landing;
use crate::rules::outcome::{Outcome, Stop};
use crate::rules::program::Program;
use crate::rules::text::{harmless_line, shorten};
use crate::store::settings::Settings;
use crate::store::tasks::meta::Meta;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_MESSAGE: usize = 2000;

/// A person who previewed, cancelled or said no has looked already. A step or a callee that does
/// not finish is for the task above it to report.
pub fn needs_a_look(meta: &Meta, outcome: &Outcome, has_parent: bool) -> bool {
    if meta.landing == Landing::Preview || matches!(outcome.stop, Stop::Cancelled | Stop::Declined)
    {
        return false;
    }
    outcome.fell_back.is_some() || (!outcome.is_done() && !has_parent)
}

/// `programs` are those whose secrets the ending could hold. The run has ended as it has, whatever
/// comes of this.
pub async fn of_ending(
    settings: &Settings,
    name: &str,
    programs: &[Program],
    outcome: &Outcome,
    executor: &Executor,
) {
    let Some(line) = &settings.notify else { return };
    let mut ending = json!({
        "program": name,
        "task": outcome.task,
        "state": outcome.state,
        "stop": outcome.stop,
        "why": outcome.why().or(outcome.fell_back.as_deref()),
        "fell_back": outcome.fell_back,
        "mend": outcome.mend,
        "spend": outcome.spend,
    });
    for program in programs {
        secrets_of(settings, program).scrub_json(&mut ending);
    }
    if let Err(why) = run(settings, line, &ending).await {
        executor.tell(Event::Note(&format!("the `notify` command did not work: {why}")));
    }
}

/// A guest's words reach the command only as data: on its stdin, and in variables.
async fn run(settings: &Settings, line: &str, ending: &Value) -> io::Result<()> {
    let as_text = |key: &str| {
        let text = shorten(ending[key].as_str().unwrap_or_default(), LONGEST_MESSAGE);
        harmless_line(&text).into_owned()
    };
    let mut command = Command::new("/bin/sh");
    // The current folder may be a workspace, where a guest could have put what the line names.
    let config = settings.home.config.as_path();
    command.args(["-c", line]).current_dir(if config.is_dir() { config } else { Path::new("/") });
    command.env("SUBHARNESS_PROGRAM", as_text("program"));
    command.env("SUBHARNESS_TASK", as_text("task"));
    command.env("SUBHARNESS_STOP", as_text("stop"));
    command.env("SUBHARNESS_WHY", as_text("why"));
    command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
    let group = child.id().and_then(|id| Pid::from_raw(id as i32));

    let ending_of_it = async {
        if let Some(mut stdin) = child.stdin.take() {
            // A command need not read it.
            let _ = stdin.write_all(format!("{ending}\n").as_bytes()).await;
        }
        child.wait().await
    };
    let Ok(status) = tokio::time::timeout(TIMEOUT, ending_of_it).await else {
        if let Some(group) = group {
            let _ = kill_process_group(group, Signal::KILL);
        }
        return Err(io::Error::other("it was stopped at its limit of 10s"));
    };
    let status = status?;
    if status.success() { Ok(()) } else { Err(io::Error::other(format!("it ended with {status}"))) }
}
