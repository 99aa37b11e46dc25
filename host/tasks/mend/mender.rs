//! Having the model write candidates. The mender is a component in the generalist's role, whose gate
//! lets it reach the model and nothing else. Its own word on how it ended counts for nothing.

use super::judge::{Judge, Judgement};
use super::shown;
use crate::capabilities::belt::Edition;
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use crate::capabilities::outside::Outside;
use crate::capabilities::printed::Told;
use crate::capabilities::{Capabilities, Resources};
use crate::gate::fault::Fault;
use crate::gate::{Gate, Gatekeeper};
use crate::rules::admission::Role;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::event::Event;
use crate::rules::limits::{Limit, Limits};
use crate::rules::manifest::Manifest;
use crate::rules::outcome::{Halt, Outcome, Spend};
use crate::rules::program::Program;
use crate::rules::text::shorten_reason;
use crate::store::load;
use crate::store::tasks::meta::Meta;
use crate::system::threads::lock;
use crate::tasks::assignment::secrets_of;
use crate::wasm::execute::execute;
use crate::wasm::{Brief, GuestEnd, Handover, Leavings};
use async_trait::async_trait;
use std::sync::{Arc, Mutex};

/// Each tells the model one bit about the cases that are held back.
const MOST_CANDIDATES: usize = 8;
const LONGEST_SCRIPT: usize = 64 << 10;
const LONGEST_SIBLINGS: usize = 16 << 10;
const LEAST_TIME_MS: u64 = 600_000;

const TRY: ToolSpec = ToolSpec {
    name: "try",
    does: "Give the whole new script as `source`. It is run on every case, and you are told what \
        came of that.",
    opened_by: |_| true,
    arguments: &[Argument::text("source")],
};
const READ: ToolSpec = ToolSpec {
    name: "read",
    does: "Read more of a numbered case. `path` is a file, a folder, a URL that it fetched, or `stdin`.",
    opened_by: |_| true,
    arguments: &[
        Argument::integer("case"),
        Argument::text("path"),
        Argument::integer("offset").optional(),
    ],
};

/// What came of the model's work.
#[derive(Default)]
pub struct Attempts {
    pub count: usize,
    /// Of the candidate that was accepted, or else of the last.
    pub judgement: Option<Judgement>,
    /// Why it stopped with none accepted.
    pub why_it_stopped: String,
    pub spend: Spend,
}

impl Attempts {
    fn has_one_accepted(&self) -> bool {
        self.judgement.as_ref().is_some_and(|judgement| judgement.refusal.is_none())
    }
}

/// `caps` lower the limits, which are the program's own with at least ten minutes.
pub async fn mend(judge: &Arc<Judge>, caps: &Limits) -> Result<Attempts> {
    let Judge { services, executor, saved, .. } = &**judge;
    let attempts = Arc::new(Mutex::default());
    let handover = Handover {
        reason: String::new(),
        effects: Vec::new(),
        source: source_of(judge)?,
        end_of_log: String::new(),
        is_main: saved.is_main(),
        belt: Edition::Mending(vec![
            Box::new(TryTool { judge: judge.clone(), attempts: attempts.clone() }),
            Box::new(ReadTool(judge.clone())),
        ]),
    };
    let mender = services.admit(&load::mender()?, Role::Generalist, executor).await?;
    let mut manifest = Manifest::bare("mender");
    manifest.purpose.clone_from(&saved.manifest().purpose);
    let brief = Brief {
        manifest: &manifest,
        input: &shown::brief(judge)?.into(),
        arguments: &[],
        meta: &Meta::for_the_hosts_own(mender.program()),
        told: Told::Nothing,
        handover: Some(Arc::new(handover)),
    };
    let capabilities = Capabilities::new(Resources {
        settings: services.settings.clone(),
        outside: Outside::live(&services.connections, None),
        program: manifest.name.clone(),
        changes: None,
        draft: None,
        confinement: None,
        has_proxy: false,
        tester: None,
        notes_folder: None,
        pass_for: None,
    });
    let own = saved.ceiling().limits;
    let limits = Limits::default()
        .with(Limit::Time, own.get(Limit::Time).max(LEAST_TIME_MS))
        .with(Limit::Tokens, own.get(Limit::Tokens));
    let whitelist = vec![Entry::Model].into();
    let observer = executor.observer.clone();
    let gate = Gatekeeper::observed_operators_gate(whitelist, limits.lowered_by(caps), observer);

    executor.tell(Event::Building("asking the model for a repair"));
    let engine = services.admissions.engine()?;
    let mut leavings = Leavings::default();
    let running =
        execute(engine, &mender, gate.clone(), capabilities.into(), &brief, &mut leavings);
    let ended = executor.cancel.run_until_cancelled(running).await.unwrap_or(Err(Halt::Cancelled));
    let mut attempts: Attempts = std::mem::take(&mut lock(&attempts));
    attempts.spend = gate.budget().spend();
    attempts.why_it_stopped = match ended {
        Ok(GuestEnd::Done(_)) => String::new(),
        Ok(GuestEnd::Incomplete(why) | GuestEnd::CloserLook { reason: why, .. }) => {
            shorten_reason(&why)
        }
        Err(Halt::Broken(error)) => return Err(error),
        Err(Halt::Cancelled) => return Err(Error::invalid("it was cancelled")),
        Err(halt) => Outcome::from(halt).why().unwrap_or_default().to_owned(),
    };
    Ok(attempts)
}

/// The model writes the script anew, so it must be shown all of it.
fn source_of(judge: &Judge) -> Result<Vec<(String, String)>> {
    let saved = &judge.saved;
    let mut files = Vec::new();
    if !saved.has_no_code()
        && let Some(script) = saved.script()
    {
        if script.source.len() > LONGEST_SCRIPT {
            let message =
                format!("{} is over the limit of 64KiB for a model to rewrite", script.file);
            return Err(Error::invalid(message).with_help("give your own fix, with --candidate"));
        }
        files.push((script.file.to_owned(), script.source.to_owned()));
    }
    let not_its_own = saved.siblings_needing_consent();
    let mut room = LONGEST_SIBLINGS;
    for sibling in saved.siblings() {
        if sibling.source.len() <= room && !not_its_own.contains(&sibling.file.as_str()) {
            room -= sibling.source.len();
            files.push((sibling.file.clone(), sibling.source.clone()));
        }
    }
    let secrets = secrets_of(&judge.services.settings, saved);
    for (_, text) in &mut files {
        secrets.scrub_text(text);
    }
    Ok(files)
}

struct TryTool {
    judge: Arc<Judge>,
    attempts: Arc<Mutex<Attempts>>,
}

#[async_trait]
impl BeltTool for TryTool {
    fn spec(&self) -> &'static ToolSpec {
        &TRY
    }

    fn description(&self, _: &Whitelist) -> String {
        TRY.does.into()
    }

    /// It answers only for a candidate that is accepted. Any other fails it, with the reason.
    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let Judge { saved, executor, .. } = &*self.judge;
        let number = {
            let mut attempts = lock(&self.attempts);
            if attempts.has_one_accepted() || attempts.count == MOST_CANDIDATES {
                return Err(Fault::Failed(format!("no more than {MOST_CANDIDATES} are judged")));
            }
            attempts.count += 1;
            attempts.count
        };
        executor.tell(Event::Building(&format!("judging candidate {number}")));
        // Each trial has the program's own limits.
        let _paused = gate.budget().pause();
        let file = saved.script().map_or("", |script| script.file);
        let judgement =
            match Program::from_bytes(file, arguments.text("source").as_bytes().to_vec()) {
                Ok(candidate) => self.judge.judge(&candidate).await.map_err(Fault::broken)?,
                Err(why) => Judgement::refusing("it cannot be run", why.to_string()),
            };
        executor.tell(Event::Building("asking the model for a repair"));
        let answer = match judgement.refusal {
            None => Ok("accepted".to_owned()),
            Some(_) => Err(Fault::Failed(shown::refusal(&self.judge, &judgement))),
        };
        lock(&self.attempts).judgement = Some(judgement);
        answer
    }
}

struct ReadTool(Arc<Judge>);

#[async_trait]
impl BeltTool for ReadTool {
    fn spec(&self) -> &'static ToolSpec {
        &READ
    }

    fn description(&self, _: &Whitelist) -> String {
        READ.does.into()
    }

    async fn use_tool(&self, _: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let number = arguments.integer("case").unwrap_or_default() as usize;
        let from = arguments.integer("offset").unwrap_or_default() as usize;
        shown::read(&self.0, number, arguments.text("path"), from).map_err(Fault::failed)
    }
}
