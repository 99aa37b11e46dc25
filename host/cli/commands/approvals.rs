//! `approve` and `revoke`.

use super::context::Context;
use crate::cli::arguments::{Approve, ProgramFlags};
use crate::cli::console::eprint_line;
use crate::cli::exit::Exit;
use crate::cli::layout::counted;
use crate::cli::terminal::{self, Terminal};
use crate::cli::{executor, load, progress, refusal};
use serde_json::json;
use subharness::{Answer, Card, Consent, Error, ErrorKind, Job, Mode, Result, Terms};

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
    terms.mode = flags.mode;
    let workspace = &flags.program.workspace;
    let mut job = workspace.job();
    if terms.anywhere {
        // The approval is bound to no folder, so any will do, even one refused as a default.
        job = job.dir(workspace.path());
    }

    let text = describe(&host.card(&program, &job).await?, &terms);
    if flags.yes {
        eprint_line(text.trim_end());
    } else {
        confirm(program.name(), &text).await?;
    }
    let approval = host.approve(&program, &job, &terms)?;
    Ok(context.console.report(&approval, || match &approval.workspace {
        Some(workspace) => format!("approved {} for {}", approval.name, workspace.display()),
        None => format!("approved {}", approval.name),
    }))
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
