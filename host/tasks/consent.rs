//! The card, and a person's consent to it.

use super::executor::Executor;
use super::job::Job;
use super::services::Services;
use crate::rules::admission::{self, Role};
use crate::rules::approval::{Approval, Basis, Consent, widening};
use crate::rules::card::Card;
use crate::rules::ceiling::Ceiling;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::long_way::CloserLook;
use crate::rules::mode::{Answer, Mode, Question};
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::store::approvals::Approvals;
use crate::store::catalogue::Catalogue;
use crate::store::home::Home;
use crate::store::programs::{Programs, Standing, Version};
use crate::store::tasks::meta::Meta;
use crate::store::tasks::meta::ScriptLocation;
use crate::store::versions::Versions;
use crate::store::web_proxies::WebProxies;
use crate::store::{load, sharing};
use crate::system::disk;
use std::path::Path;

/// How far a stored approval goes.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Terms {
    /// The mode for runs that give none.
    pub mode: Option<Mode>,
    /// Whether it holds in any workspace.
    pub anywhere: bool,
    /// Whether it also holds for later versions of this saved program that stay inside its ceiling.
    pub later_versions: bool,
}

impl Terms {
    /// For one version, in one workspace, with no mode of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// The mode for runs that give none.
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode: Some(mode), ..self }
    }

    /// Whether it holds in any workspace.
    pub fn anywhere(self, anywhere: bool) -> Self {
        Self { anywhere, ..self }
    }

    /// Whether it also holds for later versions that stay inside its ceiling.
    pub fn later_versions(self, later_versions: bool) -> Self {
        Self { later_versions, ..self }
    }
}

/// A program that may run unasked.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Approved {
    /// The version in use.
    pub program: Program,
    /// The mode that was stored with its approval.
    pub mode: Option<Mode>,
}

pub async fn card(services: &Services, program: &Program, job: &Job) -> Result<Card> {
    let manifest = program.manifest();
    let Ceiling { whitelist, limits } = program.ceiling();
    // A worker has a model and a confinement of its own.
    let is_remote = job.queue.is_some();
    let switched_on = manifest.long_way && !job.no_long_way;
    let has_generalist = is_remote || services.has_generalist();
    let declared = || program.packages().iter().map(|one| format!("{one} (not locked)")).collect();
    let mut card = Card {
        name: manifest.name.clone(),
        purpose: manifest.purpose.clone(),
        digest: program.digest(),
        ceiling: Ceiling::new(whitelist.clone(), limits.lowered_by(&job.limits)),
        siblings: program.siblings().iter().map(|sibling| sibling.file.clone()).collect(),
        packages: program.locked_packages().unwrap_or_else(declared),
        native: program.is_native().then(|| program.language()),
        workspace: job.workspace_for(program)?,
        closer_look: CloserLook::decide(whitelist, switched_on, has_generalist),
        provenance: sharing::provenance(&services.settings, program)?,
        long_way_scripts: None,
        confinement: None,
        proxy: None,
        widened: widened_since_approval(services.home(), program),
    };
    if matches!(card.closer_look, CloserLook::LongWay | CloserLook::NoWorker) && !is_remote {
        card.long_way_scripts = Some(services.script_languages());
    }
    if whitelist.runs_native_code() && !is_remote {
        card.confinement = Some(services.probe().await.level);
    }
    let is_for_a_public_host = |entry: &Entry| match entry {
        Entry::Web(Some(site)) => !site.is_private(),
        entry => *entry == Entry::Web(None),
    };
    if whitelist.has(is_for_a_public_host) && !is_remote {
        card.proxy = WebProxies::of(&services.settings).any();
    }
    Ok(card)
}

/// For bytes that were never approved, how they compare with the last approval under their name.
fn widened_since_approval(home: &Home, program: &Program) -> Option<Vec<String>> {
    let approvals = Approvals::of(home).all();
    if approvals.iter().any(|approval| approval.digest == program.digest()) {
        return None;
    }
    let namesakes = approvals.iter().filter(|approval| approval.name == program.name());
    let latest = namesakes.max_by_key(|approval| &approval.approved)?;
    Some(widening(program, &latest.ceiling, latest.long_way, latest.native))
}

pub fn approve(home: &Home, program: &Program, job: &Job, terms: &Terms) -> Result<Approval> {
    admission::check(program, Role::Program)?;
    program.check_locked()?;
    let saved = Programs::of(home).owner_of(program)?;
    let mut later_versions = None;
    if terms.later_versions {
        let Some(saved) = &saved else {
            let name = program.name();
            let message = format!("{name} is not a saved program, so it has no later versions");
            return Err(Error::invalid(message).with_help("save it first, with `subharness save`"));
        };
        later_versions = Some(saved.lineage.clone());
    }
    let workspace = if terms.anywhere { None } else { job.workspace_for(program)? };
    let mut mode = terms.mode;
    // A mode that was given for one ceiling and workspace goes further only where a person says so.
    if mode.is_none()
        && let Some(earlier) = earlier_approval(home, program, job)?
        && widening(program, &earlier.ceiling, earlier.long_way, earlier.native).is_empty()
        && (earlier.workspace.is_none() || earlier.workspace == workspace)
    {
        mode = earlier.mode;
    }
    let approval = Approval {
        name: program.name().to_owned(),
        digest: program.digest(),
        ceiling: program.ceiling().clone(),
        long_way: program.manifest().long_way,
        native: program.is_native(),
        workspace,
        mode,
        later_versions,
        approved: disk::now(),
    };
    Approvals::of(home).add(&approval)?;
    if let Some(saved) = saved {
        let is_this = |version: &Version| version.digest == program.digest();
        Programs::of(home).change_standing(&saved.name, Standing::Saved, is_this)?;
    }
    Ok(approval)
}

/// For a saved version, the approval under which its name now runs in the job's workspace, or else in
/// some one.
pub fn earlier_approval(home: &Home, program: &Program, job: &Job) -> Result<Option<Approval>> {
    let Some(versions) = Versions::find(home, program.name())? else { return Ok(None) };
    if !versions.saved.holds(program.digest()) {
        return Ok(None);
    }
    let workspace = job.workspace().ok();
    // A version that is damaged or set aside must not keep another from being approved.
    let Ok((_, in_use)) = versions.in_use(workspace.as_deref(), &Consent::Ask) else {
        return Ok(None);
    };
    let catalogue = Catalogue::of(home);
    match catalogue.approval(&in_use, workspace.as_deref())? {
        Some(approval) => Ok(Some(approval)),
        None => catalogue.approval(&in_use, None),
    }
}

/// What a job runs under a saved or built-in name, or `name@N`.
pub fn in_use(home: &Home, program: &str, job: &Job) -> Result<Program> {
    load::in_use(home, program, job.workspace().ok().as_deref(), &job.consent)
}

/// As [`in_use`], or else by path.
pub fn to_run(home: &Home, program: &str, job: &Job) -> Result<Program> {
    if Programs::of(home).find(program)?.is_some() {
        return in_use(home, program, job);
    }
    load::any(home, program, job.dir.as_deref().unwrap_or(Path::new(".")))
}

/// Each saved or built-in program that may run unasked. One that cannot be read is an error in its
/// place.
pub fn approved(home: &Home, job: &Job) -> Result<Vec<Result<Approved>>> {
    let mut approved = Vec::new();
    for name in load::names(home)? {
        approved.extend(if_approved(home, &name, job).transpose());
    }
    Ok(approved)
}

fn if_approved(home: &Home, name: &str, job: &Job) -> Result<Option<Approved>> {
    let catalogue = Catalogue::of(home);
    let program = match load::in_use(home, name, job.workspace().ok().as_deref(), &Consent::Ask) {
        // All of its versions are set aside.
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        loaded => loaded?,
    };
    if catalogue.approval(&program, None)?.is_none() {
        let needs_none = program.ceiling().whitelist.is_empty()
            && !Approvals::of(home).is_revoked(program.digest())?;
        return Ok(needs_none.then_some(Approved { program, mode: None }));
    }
    let approval = catalogue.approval(&program, job.workspace_for(&program)?.as_deref())?;
    Ok(approval.map(|approval| Approved { program, mode: approval.mode }))
}

/// Consent to a card, for one job.
pub(super) struct Agreed {
    pub mode: Mode,
    pub basis: Basis,
}

/// Finds consent in the job, in the store, or from the person, in that order.
pub(super) async fn seek(
    services: &Services,
    program: &Program,
    job: &Job,
    workspace: Option<&Path>,
    executor: &Executor,
) -> Result<Agreed> {
    let whitelist = &program.ceiling().whitelist;
    let mut open = job.consent.leaves_open(whitelist);
    // A script could import any file of the workspace in that way, so its card must be seen.
    open.extend(job.consent.leaves_open(&reads_by_import(program, job).into()));
    // A stored approval can supply the mode too. A run that needs neither does not read the store.
    let needs_a_mode = job.mode.is_none() && whitelist.is_consequential();
    let mut stored = None;
    if !open.is_empty() || needs_a_mode {
        stored = Catalogue::of(services.home()).approval(program, workspace)?;
    }
    let stored_mode = stored.as_ref().and_then(|approval| approval.mode);
    let mode = job.mode.or(stored_mode).unwrap_or(Mode::default_for(whitelist));
    let basis = match Basis::find(&open, stored.as_ref()) {
        Some(basis) => basis,
        None => show_card(services, program, job, &open, executor).await?,
    };
    Ok(Agreed { mode, basis })
}

/// The entries under which a script could read those of its siblings that need consent.
pub fn reads_by_import(program: &Program, job: &Job) -> Vec<Entry> {
    let mut entries = Vec::new();
    for file in program.siblings_needing_consent() {
        let folder =
            job.workspace().ok().and_then(|root| ScriptLocation::of(program, &root).folder);
        let path = match folder {
            Some(folder) if !file.starts_with("../") => folder.walk(file),
            _ => None,
        };
        let entry = Entry::Read(path.unwrap_or(WorkPath::ROOT));
        if !entries.contains(&entry) {
            entries.push(entry);
        }
    }
    entries
}

async fn show_card(
    services: &Services,
    program: &Program,
    job: &Job,
    open: &[Entry],
    executor: &Executor,
) -> Result<Basis> {
    let card = card(services, program, job).await?;
    let answer = match executor.approver() {
        Some(approver) => approver.approve(Question::Card(&card)).await,
        None => None,
    };
    // What was shown must be what is stored, and one run's flags may have narrowed the card.
    let was_narrowed = card.ceiling != *program.ceiling() || job.no_long_way;
    let why = match answer {
        Some(Answer::Yes) => return Ok(Basis::ThisRun),
        Some(Answer::Always) if was_narrowed => return Ok(Basis::ThisRun),
        Some(Answer::Always) => {
            approve(services.home(), program, job, &Terms::default())?;
            return Ok(Basis::StoredApproval);
        }
        Some(Answer::No) => "was not approved: you said no".to_owned(),
        None => why_not_approved(services.home(), program, job, open, &card)?,
    };
    Err(Error::new(ErrorKind::NotApproved, format!("{} {why}", program.name()))
        .with_help("read its card, and approve it with `subharness approve`"))
}

fn why_not_approved(
    home: &Home,
    program: &Program,
    job: &Job,
    open: &[Entry],
    card: &Card,
) -> Result<String> {
    if let Consent::Within(_) = job.consent {
        return Ok(format!(
            "is not approved, and the allowed entries do not cover {}",
            some_of(open)
        ));
    }
    let elsewhere = Catalogue::of(home).approval(program, None)?;
    if let Some(other) = elsewhere.and_then(|approval| approval.workspace) {
        return Ok(format!("is approved for {}, and not for this workspace", other.display()));
    }
    if card.widened.is_some() {
        return Ok("has changed since it was approved".into());
    }
    Ok("is not approved".into())
}

/// A task that rests on a stored approval does not start, or go on, once that is revoked.
pub(super) fn check_not_revoked(home: &Home, program: &Program, meta: &Meta) -> Result<()> {
    if !meta.stored_approval {
        return Ok(());
    }
    if Catalogue::of(home).approval(program, meta.workspace.as_deref())?.is_none() {
        let name = &meta.program;
        let message = format!("the approval of {name} was revoked after this task was spawned");
        return Err(Error::new(ErrorKind::NotApproved, message)
            .with_help("approve it again, or cancel the task"));
    }
    Ok(())
}
