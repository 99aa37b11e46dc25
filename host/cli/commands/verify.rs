//! `verify`.

use super::context::Context;
use crate::cli::arguments::Verify;
use crate::cli::console::{eprint_labelled, eprint_line, print_json};
use crate::cli::exit::Exit;
use crate::cli::layout::listed;
use crate::cli::signals::cancel_on_signal;
use crate::cli::{output_file, progress, verification};
use subharness::{Executor, Failure, Result, Verification, harmless, harmless_line};

const ITEMS_SHOWN: usize = 5;
const LONGEST_LINE: usize = 200;

/// How much of the failures is printed. `--json` has more.
struct Brevity {
    failures: usize,
    lines: usize,
}

const FOR_A_PERSON: Brevity = Brevity { failures: 5, lines: 30 };
/// All of it goes into an agent's context.
const FOR_A_HOOK: Brevity = Brevity { failures: 2, lines: 8 };

pub async fn verify(context: &Context, flags: &Verify) -> Result<Exit> {
    let job = flags.workspace.job().limits(flags.limits.to_limits());
    let job = flags.tests.apply(job, flags.statement.as_deref())?;
    let cancel = cancel_on_signal();
    progress::spin("running the tests");
    let executor = Executor::new().cancel_on(cancel.clone());
    let verified = context.host.verify(&job, flags.base.as_deref(), &executor).await?;
    progress::clear();

    if let Some(file) = &flags.statement
        && let Some(statement) = &verified.statement
    {
        output_file::write_json(file, statement)?;
    }
    let report = verification::report(&verified);
    if flags.hook {
        print_for_a_hook(&verified);
        if context.console.json {
            print_json(&report);
        }
    } else {
        if !context.console.json {
            print_failures(&verified.failures, &FOR_A_PERSON);
        }
        context.console.report(&report, || describe(&verified));
    }
    if verified.verdict.is_pass() {
        return Ok(Exit::Done);
    }
    Ok(if cancel.is_cancelled() { Exit::Cancelled } else { Exit::NoPass })
}

fn print_for_a_hook(verified: &Verification) {
    if verified.verdict.is_pass() {
        return;
    }
    let ruling = verified.verdict.ruling().to_string();
    let (first, rest) = ruling.split_once('\n').unwrap_or((&ruling, ""));
    eprint_labelled("no pass", &first[..first.floor_char_boundary(4 * LONGEST_LINE)]);
    print_excerpt(rest, 2 * FOR_A_HOOK.lines);
    print_failures(&verified.failures, &FOR_A_HOOK);
}

/// One broken line fails many tests alike, so a failure that ends as an earlier one did is left out.
fn print_failures(failures: &[Failure], brevity: &Brevity) {
    let mut endings = Vec::new();
    for failure in failures {
        let ending = failure.output.trim().lines().last();
        if endings.len() < brevity.failures && (ending.is_none() || !endings.contains(&ending)) {
            endings.push(ending);
            eprint_labelled("failed", &failure.name);
            print_excerpt(&failure.output, brevity.lines);
        }
    }
}

/// Some runners put the cause first, and others last.
fn print_excerpt(text: &str, most: usize) {
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.len() > most {
        lines.splice(most / 2..lines.len() - most / 2, ["…"]);
    }
    for line in lines {
        eprint_line(&format!("  | {}", harmless(&line[..line.floor_char_boundary(LONGEST_LINE)])));
    }
}

fn describe(verified: &Verification) -> String {
    // The ruling can quote a test's output, whose lines must not pose as the host's.
    let ruling = verified.verdict.ruling().to_string().replace('\n', "\n  | ");
    let ran = format!("{}; confinement: {}", listed(&verified.plan), verified.confinement);
    let mut text = format!("{ruling}\n  ran {}", harmless_line(&ran));
    if !verified.verdict.is_pass() {
        return text;
    }
    for (label, items) in verification::findings(&verified.findings) {
        for item in items.iter().take(ITEMS_SHOWN) {
            text += &format!("\n  {label}: {}", harmless_line(item));
        }
        if items.len() > ITEMS_SHOWN {
            text += &format!("\n  {label}: {} more", items.len() - ITEMS_SHOWN);
        }
    }
    text
}
