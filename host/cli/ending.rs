//! Showing how a run ended, and choosing the exit status.

use super::arguments::VerdictFlags;
use super::console::{
    Console, eprint_diff, eprint_labelled, eprint_line, print_json, print_output,
};
use super::exit::Exit;
use super::layout::{counted, listed};
use super::{live_output, output_file, progress};
use serde_json::json;
use subharness::{Outcome, Result, Stop, WorkPath, harmless, harmless_line};

/// How many changed files, and how many effects, are named.
const MOST_SHOWN: usize = 10;
pub const SENSITIVE: &str = "other tools run or obey";

/// Prints the output on stdout and all else on stderr, and writes the statement of a pass.
pub fn report(console: Console, outcome: &Outcome, flags: &VerdictFlags) -> Exit {
    progress::clear();
    // The run has happened, so its ending is shown even if the statement cannot be written.
    let written = write_statement(outcome, flags);
    if !console.json {
        print_answer(outcome);
    }
    print_remarks(outcome);
    if let Err(error) = written {
        let kept = json!({ "output": outcome.output, "task": outcome.task });
        return console.fail_with(&error, kept);
    }
    if console.json {
        print_json(outcome);
    }
    let has_pass = outcome.verdict.as_ref().is_some_and(|verdict| verdict.is_pass());
    if outcome.is_done() && flags.require_pass && !has_pass {
        eprint_labelled("no pass", "a pass was required, and this run has none");
        return Exit::NoPass;
    }
    outcome.stop.into()
}

fn write_statement(outcome: &Outcome, flags: &VerdictFlags) -> Result<()> {
    if let Some(file) = &flags.statement
        && let Some(statement) = &outcome.statement
    {
        output_file::write_json(file, statement)?;
    }
    Ok(())
}

fn print_answer(outcome: &Outcome) {
    if live_output::has_begun() {
        return;
    }
    if let Some(answer) = outcome.flow_answer() {
        print_output(&answer);
    } else if let Some(bytes) = outcome.printed_bytes() {
        live_output::write(&bytes);
        live_output::end_line();
    } else if outcome.is_done() {
        print_output(&outcome.output);
    }
}

fn print_remarks(outcome: &Outcome) {
    if outcome.log_cut {
        eprint_labelled("note", "the log was cut at its limit");
    }
    // The sentences speak of what was allowed, which is seldom what stopped a script.
    if let Some(cause) = &outcome.cause {
        eprint_labelled("the script stopped", cause);
    }
    print_long_ways(outcome);
    print_why_unfinished(outcome);
    if let Some(verdict) = &outcome.verdict {
        eprint_labelled("verdict", &verdict.to_string());
    }
    print_changes(outcome);
    if !outcome.is_done() || outcome.fell_back.is_some() {
        for effect in outcome.effects.iter().take(MOST_SHOWN) {
            eprint_labelled("cannot be undone", effect);
        }
        print_where_to_look(outcome);
    }
    if let Some(command) = &outcome.mend {
        eprint_labelled("to repair it", command);
    }
}

fn print_long_ways(outcome: &Outcome) {
    if let Some(sentence) = &outcome.fell_back {
        eprint_line(&harmless_line(sentence));
    }
    let Some(steps) = &outcome.steps else { return };
    for (number, step) in steps.iter().enumerate() {
        if let Some(sentence) = step["fell_back"].as_str() {
            eprint_labelled(&format!("step {number}"), sentence);
        }
    }
}

fn print_why_unfinished(outcome: &Outcome) {
    // A flow's error has the step's own sentence in it.
    if outcome.failed_step.is_none()
        && let Some(why) = &outcome.incomplete
    {
        match outcome.stop {
            Stop::Held | Stop::LongWayOff => {
                eprint_line(&harmless_line(without_cause(why, outcome)))
            }
            Stop::NeedsLook => eprint_labelled("needs your look", why),
            _ => eprint_labelled("incomplete", why),
        }
    }
    if let Some(why) = &outcome.error {
        let label = if outcome.stop == Stop::Error { "error: " } else { "" };
        eprint_line(&format!("{label}{}", harmless(why).replace('\n', "\n  ")));
    }
}

/// A script's cause has just been printed on a line of its own.
fn without_cause<'a>(why: &'a str, outcome: &Outcome) -> &'a str {
    let Some(cause) = &outcome.cause else { return why };
    why.strip_suffix(&format!(": {cause}")).unwrap_or(why)
}

fn print_changes(outcome: &Outcome) {
    if let Some(diff) = &outcome.diff {
        eprint_diff(diff);
    }
    let has_landed = outcome.applied != Some(false);
    print_files(if has_landed { "changed" } else { "would change" }, &outcome.files);
    for path in &outcome.sensitive {
        eprint_labelled(SENSITIVE, path.as_str());
    }
    if !has_landed && outcome.files.is_empty() && outcome.diff.as_ref().is_none_or(String::is_empty)
    {
        return eprint_labelled("note", "no file was changed");
    }
    if outcome.worker.is_none() {
        print_next_step(outcome, has_landed);
    }
}

fn print_next_step(outcome: &Outcome, has_landed: bool) {
    let is_left_half_way = has_landed && !outcome.is_done() && !outcome.files.is_empty();
    let Some(task) = &outcome.task else {
        if is_left_half_way {
            eprint_labelled("note", "each file is whole, but with no task there is no `undo`");
        }
        return;
    };
    if outcome.stop == Stop::Conflict {
        eprint_labelled("to see the run's version", &format!("subharness show {task} --diff"));
        eprint_labelled("to land it anyway", &format!("subharness apply {task} --force"));
    } else if !has_landed && matches!(outcome.stop, Stop::Done | Stop::Error) {
        eprint_labelled("to land it", &format!("subharness apply {task}"));
    }
    if is_left_half_way {
        eprint_labelled("to put it back", &format!("subharness undo {task}"));
    }
}

fn print_files(verb: &str, files: &[WorkPath]) {
    if files.is_empty() {
        return;
    }
    let mut names = listed(&files[..files.len().min(MOST_SHOWN)]);
    if files.len() > MOST_SHOWN {
        names += ", …";
    }
    eprint_labelled(&format!("{verb} {}", counted(files.len(), "file")), &names);
}

fn print_where_to_look(outcome: &Outcome) {
    if let Some((machine, task)) = &outcome.worker {
        eprint_labelled("more", &format!("on {machine}, subharness show {task}"));
    } else if let Some(task) = &outcome.task {
        eprint_labelled("more", &format!("subharness show {task}"));
    }
}
