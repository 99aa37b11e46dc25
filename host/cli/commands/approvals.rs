//! `approve`, `revoke`, `reject` and `rollback`.

use super::context::Context;
use crate::cli::arguments::{Approve, ProgramFlags};
use crate::cli::console::{eprint_labelled, eprint_line};
use crate::cli::exit::Exit;
use crate::cli::layout::{counted, marked};
use crate::cli::terminal::{self, Terminal};
use crate::cli::{executor, load, progress, refusal, repair};
use serde_json::json;
use subharness::{
    Answer, Approval, Card, Consent, Error, ErrorKind, Host, Job, Mode, Program, Result, SetAside,
    Terms, harmless_line,
};

pub async fn approve(context: &Context, flags: &Approve) -> Result<Exit> {
    let host = &context.host;
    let mut program = load::program(host, &flags.program).await?;
    let consent = if flags.yes { Consent::Given } else { Consent::Ask };
    let to_lock = Job::new().consent(consent).downloads(&flags.program.script.with);
    // A lock that is there already is on the card, and approving that is consent to download it.
    if program.locked_packages().is_none() {
        let executor = executor::progress_only().prompts(Terminal);
        program =
            host.lock(&program, &to_lock, &executor).await.map_err(refusal::offer_download)?;
        progress::clear();
    }
    host.check(&program)?;

    let mut terms = Terms::new().anywhere(flags.anywhere).later_versions(flags.later_versions);
    let workspace = &flags.program.workspace;
    let mut job = workspace.job();
    if terms.anywhere {
        // The approval is bound to no folder, so any will do, even one refused as a default.
        job = job.dir(workspace.path());
    }

    let earlier = host.approval_in_use(&program, &job)?;
    let card = host.card(&program, &job).await?;
    let dir = if terms.anywhere { None } else { card.workspace.as_ref() };
    let holds_here = |one: &&Approval| one.workspace.is_none() || one.workspace.as_ref() == dir;
    terms.mode = flags.mode.or(earlier.as_ref().filter(holds_here).and_then(|one| one.mode));

    let card = describe(&card, &terms);
    let repair = describe_repair(host, &program, earlier.as_ref());
    if flags.yes {
        eprint_line(format!("{repair}{card}").trim_end());
    } else {
        // The card comes last, so that no length of source can push it off the screen.
        let source = source_or_diff(host, &program, earlier.as_ref());
        confirm(program.name(), &format!("{source}{repair}{card}")).await?;
        if flags.mode.is_none() && program.ceiling().whitelist.is_consequential() {
            terms.mode = Some(ask_for_mode(terms.mode.unwrap_or(Mode::Prompt)).await);
        }
    }
    let approval = host.approve(&program, &job, &terms)?;
    if let Some(earlier) = &earlier {
        note_where_the_earlier_one_stays(earlier, &approval);
    }
    Ok(context.console.report(&approval, || match &approval.workspace {
        Some(workspace) => format!("approved {} for {}", approval.name, workspace.display()),
        None => format!("approved {}", approval.name),
    }))
}

/// A person who approves a repair from another folder would think that tonight's run has it.
fn note_where_the_earlier_one_stays(earlier: &Approval, new: &Approval) {
    if earlier.digest == new.digest || new.workspace.is_none() || earlier.workspace == new.workspace
    {
        return;
    }
    let text = match &earlier.workspace {
        Some(dir) => format!(
            "the earlier version still runs in {0}; to replace it, add --dir {0}",
            dir.display()
        ),
        None => {
            "the earlier version still runs in every other workspace; to replace it, add --anywhere"
                .into()
        }
    };
    eprint_labelled("note", &text);
}

/// A diff serves only a person who has read the version that it starts from.
fn source_or_diff(host: &Host, program: &Program, earlier: Option<&Approval>) -> String {
    let Some(script) = program.script() else { return String::new() };
    if let Ok(difference) = host.diff(program)
        && earlier.is_some_and(|earlier| earlier.digest == difference.from)
        && let Some(lines) = difference.lines
    {
        return format!(
            "What has changed since the version that you approved:\n{}",
            marked(&lines)
        );
    }
    let mut text = format!("{}:\n{}", harmless_line(script.file), marked(script.source));
    for sibling in program.siblings() {
        text += &format!("{}:\n{}", harmless_line(&sibling.file), marked(&sibling.source));
    }
    text
}

fn describe_repair(host: &Host, program: &Program, earlier: Option<&Approval>) -> String {
    let repair = match host.repair_of(program) {
        Ok(Some(repair)) => repair,
        Ok(None) => return String::new(),
        Err(why) => {
            return format!("Its statement does not hold: {}\n", harmless_line(why.message()));
        }
    };
    let mut text = repair::describe(&repair);
    if earlier.is_some_and(|earlier| ![repair.from, repair.to].contains(&earlier.digest)) {
        text += "It was judged against another version than the one now in use.\n";
    }
    text
}

async fn ask_for_mode(default: Mode) -> Mode {
    let prompt = format!(
        "Its changes are made without asking (always), put to you (prompt), or refused (never). \
         A run at night needs always.\nmode [{default}]: "
    );
    loop {
        let typed = terminal::ask(prompt.clone()).await.unwrap_or_default();
        if typed.is_empty() {
            return default;
        }
        if let Ok(mode) = typed.parse() {
            return mode;
        }
    }
}

/// The card, with all that the terms add to it.
fn describe(card: &Card, terms: &Terms) -> String {
    let mut text = if terms.anywhere {
        card.display_for_any_workspace().to_string()
    } else {
        card.to_string()
    };
    match terms.mode {
        Some(Mode::Always) => text += "  changes · made without asking you\n",
        Some(Mode::Never) => text += "  changes · refused\n",
        Some(Mode::Prompt) | None => {}
    }
    if terms.later_versions {
        text += "  later versions · accepted unseen, while they stay inside this ceiling\n";
    }
    text
}

async fn confirm(name: &str, card_text: &str) -> Result<()> {
    let not_approved =
        |why: &str| Error::new(ErrorKind::NotApproved, format!("{name} was not approved: {why}"));
    match terminal::choose(&format!("{card_text}Approve it?"), None).await {
        Some(Answer::Yes | Answer::Always) => Ok(()),
        Some(Answer::No) => Err(not_approved("you said no")),
        None => {
            eprint_line(card_text.trim_end());
            Err(not_approved("there is nobody here to ask")
                .with_help("read the card above, and add --yes"))
        }
    }
}

pub async fn revoke(context: &Context, flags: &ProgramFlags) -> Result<Exit> {
    let host = &context.host;
    let count = match host.revoke_saved(&flags.program)? {
        Some(count) => count,
        None => host.revoke(&load::program(host, flags).await?)?,
    };
    let text = || format!("withdrew {} of {}", counted(count, "approval"), flags.program);
    Ok(context.console.report(&json!({ "revoked": count }), text))
}

pub fn reject(context: &Context, program: &str) -> Result<Exit> {
    let done = context.host.reject(program)?;
    Ok(context.console.report(&done, || describe_set_aside("rejected", &done)))
}

pub fn roll_back(context: &Context, name: &str) -> Result<Exit> {
    let done = context.host.roll_back(name)?;
    Ok(context.console.report(&done, || describe_set_aside("set aside", &done)))
}

fn describe_set_aside(verb: &str, done: &SetAside) -> String {
    let name = &done.name;
    let mut text = String::new();
    for number in &done.set_aside {
        text += &format!("{verb} {name}@{number}\n");
    }
    match done.version {
        Some(number) => text + &format!("{name}@{number} is in use"),
        None => text + &format!("no version of {name} is approved"),
    }
}
