//! `mend`: from a saved script and its evidence to a proposal, or the reason why there is none.

use super::exhibit::Demand;
use super::judge::{Judge, Judgement};
use super::mender;
use crate::rules::approval::Consent;
use crate::rules::ceiling::Whitelist;
use crate::rules::difference::Difference;
use crate::rules::digest::Digest;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::long_way::CloserLook;
use crate::rules::outcome::Spend;
use crate::rules::program::Program;
use crate::rules::repair::{
    CaseReport, Finding, Objection, Repair, RepairCounts, has_too_few_cases,
};
use crate::store::catalogue::Catalogue;
use crate::store::evidence::EvidenceFolder;
use crate::store::home::Home;
use crate::store::keys::Key;
use crate::store::load::split_version;
use crate::store::programs::{Programs, Standing};
use crate::store::versions::Versions;
use crate::system::disk::{self, Durability};
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::services::Services;
use serde::Serialize;
use serde_json::Value;
use std::sync::Arc;

/// What came of `mend`.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Mending {
    /// Whether a candidate was accepted. It is then a proposal, which waits for a person.
    pub accepted: bool,
    /// The program's name.
    pub name: String,
    /// The number of the version that candidates were judged against.
    pub from_version: usize,
    /// The number of the proposal.
    pub version: Option<usize>,
    /// Its digest.
    pub digest: Option<Digest>,
    /// Why none was accepted, in the host's words alone.
    pub reason: Option<String>,
    /// The particulars, which may hold the cases' data and a guest's words.
    pub detail: Option<String>,
    /// What to do next.
    pub help: Option<String>,
    /// How the accepted candidate, or else the last one, did on each case.
    pub cases: Vec<CaseReport>,
    /// That candidate's changed lines. Make them harmless before showing them.
    pub diff: Option<String>,
    /// What the statement says.
    pub repair: Option<Repair>,
    /// The signed statement: a DSSE envelope.
    pub statement: Option<Value>,
    /// How many candidates were judged.
    pub candidates: usize,
    /// What asking the model used.
    pub spend: Spend,
}

/// With no candidate, the model writes some.
pub async fn mend(
    services: &Arc<Services>,
    program: &str,
    candidate: Option<&Program>,
    job: &Job,
    executor: &Executor,
) -> Result<Mending> {
    let home = services.home();
    let (from_version, saved) = version_to_mend(home, program, job)?;
    let name = saved.name().to_lowercase();
    let mut mending = Mending { name, from_version, ..Mending::default() };
    check_it_can_be_mended(home, &saved, job)?;
    let judge = Arc::new(Judge::open(services, saved, executor).await?);
    if let Some((reason, help)) = nothing_to_mend(&judge, &mending.name)? {
        return Ok(Mending { reason: Some(reason), help: Some(help), ..mending });
    }

    let mut model = None;
    let judgement = if let Some(candidate) = candidate {
        mending.candidates = 1;
        judge.judge(candidate).await?
    } else {
        model = Some(model_for(services, &judge.saved, &job.consent)?);
        let attempts = mender::mend(&judge, &job.limits).await?;
        mending.candidates = attempts.count;
        mending.spend = attempts.spend;
        let none = || Judgement::refusing("the model gave no candidate", attempts.why_it_stopped);
        attempts.judgement.unwrap_or_else(none)
    };
    let Judgement { program, reports, refusal, .. } = judgement;
    mending.diff = program.as_ref().and_then(|new| Difference::between(&judge.saved, new).lines);
    mending.cases = reports;
    if let Some(Objection { reason, detail, case }) = refusal {
        mending.help = Some(help_after_refusal(&mending.name, case.as_ref()));
        return Ok(Mending { reason: Some(reason), detail, ..mending });
    }
    let program = program.expect("an accepted candidate was run");
    propose(&judge, &program, model, mending)
}

fn version_to_mend(home: &Home, program: &str, job: &Job) -> Result<(usize, Program)> {
    let (name, number) = split_version(program);
    let help = "mend takes a saved program's name, which `subharness list` shows";
    let versions = Versions::named(home, name).map_err(|error| match error.kind() {
        ErrorKind::NotFound => error.with_help(help),
        _ => error,
    })?;
    let (version, saved) = match number {
        Some(number) => {
            let version = versions.saved.numbered(number)?;
            (version, Programs::of(home).read(&versions.saved, version)?)
        }
        None => versions.in_use(job.workspace().ok().as_deref(), &Consent::Ask)?,
    };
    // What it does decides what the cases ask of a candidate, so it must be a person's own.
    if version.standing != Standing::Saved {
        let message = format!("{name}@{} is not approved, so it is not mended", version.version);
        return Err(Error::new(ErrorKind::NotApproved, message)
            .with_help("approve it first, or mend the version in use by its name alone"));
    }
    Ok((version.version, saved))
}

fn check_it_can_be_mended(home: &Home, saved: &Program, job: &Job) -> Result<()> {
    let name = saved.name();
    if saved.script().is_none() {
        let message = format!("{name} is a component, and only a script can be mended");
        return Err(Error::invalid(message)
            .with_help("change its source, and hold it to saved cases with `subharness test`"));
    }
    if saved.is_native() {
        let message = format!("{name} runs as native code, whose reads the host cannot keep");
        return Err(Error::invalid(message)
            .with_help("change its source, and hold it to saved cases with `subharness test`"));
    }
    // A trial reads the variables that the whitelist names, so someone must have agreed to that.
    let cases = EvidenceFolder::of(home, name).read()?.cases;
    let is_agreed = job.consent.leaves_open(&saved.ceiling().whitelist).is_empty()
        || cases.iter().any(|case| case.digest == saved.digest())
        || Catalogue::of(home).approval(saved, None)?.is_some();
    if !is_agreed && !cases.is_empty() {
        return Err(Error::new(ErrorKind::NotApproved, format!("{name} is not approved"))
            .with_help("read its card, and approve it with `subharness approve`"));
    }
    Ok(())
}

/// The reason and the next step, if no case asks to be mended.
fn nothing_to_mend(judge: &Judge, name: &str) -> Result<Option<(String, String)>> {
    if judge.exhibits.iter().any(|exhibit| exhibit.kind().is_some()) {
        return Ok(None);
    }
    if let Some(open) = judge.exhibits.iter().rfind(|one| one.demand == Demand::Nothing) {
        let reason = "no closer look has an expected result, so any answer would pass".to_owned();
        let case = &open.kept.case;
        let help = format!("give one: subharness evidence {name} --case {case} --expect JSON");
        return Ok(Some((reason, help)));
    }
    let evidence = EvidenceFolder::of(judge.services.home(), name).read()?;
    let reason = format!("{name} has no closer look to mend");
    let help = if evidence.is_off || !judge.services.settings.evidence {
        "its evidence is switched off; switch it on, and run the job again".to_owned()
    } else if let Some(why) = evidence.not_kept {
        format!("the latest run was not kept: {why}")
    } else {
        format!("`subharness evidence {name}` lists the runs that it has kept")
    };
    Ok(Some((reason, help)))
}

/// The model's name. The cases hold the program's data, which goes to a model only where the card or
/// the operator says so.
fn model_for(services: &Services, saved: &Program, consent: &Consent) -> Result<String> {
    let name = saved.name();
    let has_generalist = true;
    let whitelist = &saved.ceiling().whitelist;
    let closer_look = CloserLook::decide(whitelist, saved.manifest().long_way, has_generalist);
    let is_allowed = consent.leaves_open(&Whitelist::from(vec![Entry::Model])).is_empty();
    if closer_look != CloserLook::LongWay && !is_allowed {
        let message = format!("{name} has no long way, so its data has never been sent to a model");
        let help = "agree to that with --allow model, or give your own fix with --candidate FILE";
        return Err(Error::new(ErrorKind::NotApproved, message).with_help(help));
    }
    let Some(endpoint) = &services.settings.model else {
        let help = "`subharness doctor` says how; or give your own fix with --candidate FILE";
        return Err(
            Error::invalid("writing a repair needs a model, and none is set up").with_help(help)
        );
    };
    Ok(endpoint.name.clone())
}

fn help_after_refusal(name: &str, report: Option<&CaseReport>) -> String {
    match report {
        Some(CaseReport { case, finding: Finding::Indeterminate, .. }) => format!(
            "have it do as the run did; or, to go without that case, drop it: \
             subharness evidence {name} --drop {case}"
        ),
        Some(CaseReport { case, finding: Finding::Wrong, is_model_labelled: true, .. }) => format!(
            "that result is model-labelled. If the model's output or files are at fault, give the \
             right output yourself: subharness evidence {name} --case {case} --expect JSON"
        ),
        _ => format!("edit the script, and try that: subharness mend {name} --candidate FILE"),
    }
}

/// The statement is stored first, so that no proposal of a repair is ever without it.
fn propose(
    judge: &Judge,
    program: &Program,
    model: Option<String>,
    mending: Mending,
) -> Result<Mending> {
    let home = judge.services.home();
    let name = &mending.name;
    let repair = Repair {
        program: name.clone(),
        from: judge.saved.digest(),
        to: program.digest(),
        counts: RepairCounts::of(&mending.cases, model.is_some()),
        model,
        too_few_cases: has_too_few_cases(&mending.cases),
        evidence: judge.digest_of_the_evidence(),
        issued: disk::now(),
    };
    let statement = Key::of(home)?.sign_repair(&repair);
    let file = Programs::of(home).repair_file(name, program.digest());
    disk::replace(&file, statement.to_string().as_bytes(), Durability::Synced)?;
    let why = format!("a repair of version {}", mending.from_version);
    let (version, _) = Catalogue::of(home).propose(program, &why)?;
    Ok(Mending {
        accepted: true,
        version: Some(version.version),
        digest: Some(version.digest),
        help: Some(format!(
            "read it, and approve it: subharness approve {name}@{}",
            version.version
        )),
        repair: Some(repair),
        statement: Some(statement),
        ..mending
    })
}
