//! `adopt`.

use super::context::Context;
use crate::cli::arguments::Adopt;
use crate::cli::console::{eprint_diff, eprint_labelled, eprint_line};
use crate::cli::exit::Exit;
use crate::cli::layout::listed;
use crate::cli::{executor, input, load, output_file, progress, refusal};
use std::path::Path;
use subharness::{Adoption, Consent, Entry, Error, ErrorKind, Result, Stop};

pub async fn adopt(context: &Context, flags: &Adopt) -> Result<Exit> {
    let host = &context.host;
    let file = Path::new(&flags.script);
    let before = std::fs::read(file).map_err(Error::io("read", file))?;
    if before.starts_with(b"\0asm") {
        return Err(Error::new(
            ErrorKind::Invalid,
            format!("{} is not a script's source", flags.script),
        )
        .with_help("give a component a manifest with `subharness pack`"));
    }
    let mut script =
        host.load(&Path::new(".").join(file).to_string_lossy(), flags.workspace.path())?;
    if flags.options.main {
        script = script.as_main()?;
    }
    if flags.options.native {
        script = script.as_native()?;
    }
    load::note_main_guard(&script);
    let mut downloads = flags.options.with.clone();
    if flags.yes {
        downloads.extend(script.packages());
    }
    let job = flags
        .workspace
        .job()
        .consent(Consent::Within(flags.allow.clone().into()))
        .downloads(&downloads)
        .limits(flags.limits.to_limits())
        .input(input::from_flags(&flags.input)?)
        .arguments(flags.input.arguments.clone());

    let executor = executor::interactive().may_set_up(flags.yes);
    let adopted = host.adopt(&script, &flags.options.with, &job, &executor).await;
    progress::clear();
    let adoption = adopted.map_err(refusal::offer_download)?;
    if adoption.outcome.stop == Stop::Cancelled {
        return Ok(Exit::Cancelled);
    }
    check_is_whole(&flags.script, &adoption)?;
    if std::fs::read(file).map_err(Error::io("read", file))? != before {
        let message = format!("{} has changed while it was being adopted", flags.script);
        return Err(Error::new(ErrorKind::Conflict, message).with_help("adopt it again"));
    }
    output_file::rewrite(file, adoption.added_to(&flags.script, &before)?.as_bytes())?;
    print_remarks(&adoption);
    let name = shlex::try_quote(&flags.script).unwrap_or_default();
    Ok(context.console.report(&adoption, || {
        format!(
            "added to {name}:\n{}\nto read its card and approve it: subharness approve {name}",
            adoption.block.trim_end()
        )
    }))
}

fn check_is_whole(script: &str, adoption: &Adoption) -> Result<()> {
    if !adoption.unanswered.is_empty() {
        let entries = listed(&adoption.unanswered);
        let message = format!("{script} reaches for {entries}, and there is nobody here to ask");
        let command = refusal::this_command_allowing(&adoption.unanswered, false);
        return Err(Error::new(ErrorKind::NobodyToAsk, message)
            .with_help(format!("adopt it at a terminal, or allow that:\n  {command}")));
    }
    let outcome = &adoption.outcome;
    if !outcome.is_done() && adoption.whitelist.is_empty() {
        let why = outcome.cause.as_deref().or(outcome.why()).unwrap_or_default();
        let help = "give it what it needs after `--`; nothing was written";
        let message = format!("{script} stopped before it used anything: {why}");
        return Err(Error::new(ErrorKind::Invalid, message).with_help(help));
    }
    Ok(())
}

fn print_remarks(adoption: &Adoption) {
    let outcome = &adoption.outcome;
    if let Some(diff) = &outcome.diff
        && !diff.is_empty()
    {
        eprint_line("it would make these changes, and has made none:");
        eprint_diff(diff);
    }
    for denial in &outcome.denied {
        eprint_labelled("denied", &denial.to_string());
    }
    if let Some(why) = outcome.cause.as_deref().or(outcome.why()) {
        eprint_labelled("its preview stopped", why);
        eprint_labelled("note", "whatever it would reach for after that is not in the block");
    }
    if adoption.whitelist.covers(&Entry::Shell) {
        let text = "its commands get the block's paths, or with none the whole workspace";
        eprint_labelled("note", text);
    }
}
