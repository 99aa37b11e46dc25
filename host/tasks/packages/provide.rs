//! Getting a script's packages onto this machine.

use crate::builders::packages;
use crate::rules::approval::Consent;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::event::Event;
use crate::rules::lock::Lock;
use crate::rules::mode::{Answer, Question};
use crate::rules::program::Program;
use crate::rules::requirement::Requirement;
use crate::rules::script_check;
use crate::rules::text::some_of;
use crate::store::approvals::Approvals;
use crate::store::catalogue::Catalogue;
use crate::store::home::Home;
use crate::store::locks::{self, packages_folder};
use crate::store::programs::{Programs, Standing};
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;

/// The program with its packages locked, and those unpacked.
pub async fn provide(
    home: &Home,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<Program> {
    let locked = lock(home, program, job, executor).await?;
    fetch(home, &locked, job, executor).await?;
    Ok(locked)
}

/// The program with its packages locked: as they were before, or else as the index has them now.
pub async fn lock(
    home: &Home,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<Program> {
    if program.locked_packages().is_some() {
        return Ok(program.clone());
    }
    match locks::find(home, program)? {
        Some(lock) => with_lock(home, program, lock),
        None => upgrade(home, program, job, executor).await,
    }
}

/// The program with its packages locked as the index has them now.
pub async fn upgrade(
    home: &Home,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<Program> {
    script_check::check(program)?;
    let declared: Vec<String> = program.packages().iter().map(Requirement::to_string).collect();
    if declared.is_empty() {
        return Ok(program.clone());
    }
    seek_consent(home, program, &declared, job, executor).await?;
    let tell = |doing: &str| executor.tell(Event::Building(doing));
    let lock = packages::resolve(home, program.language(), &program.wanted(), &tell).await?;
    locks::keep(home, &lock)?;
    with_lock(home, program, lock)
}

/// A lock changes the digest, so a saved program goes on as a new version.
fn with_lock(home: &Home, program: &Program, lock: Lock) -> Result<Program> {
    let locked = program.with_lock(lock)?;
    let saved = Programs::of(home).owner_of(program)?;
    let latest = saved.as_ref().and_then(|saved| saved.latest().ok());
    if let Some(latest) = latest.filter(|latest| latest.digest == program.digest()) {
        let why = "its packages were locked";
        if latest.standing == Standing::Proposed
            || Approvals::of(home).is_revoked(program.digest())?
        {
            Catalogue::of(home).propose(&locked, why)?;
        } else {
            Catalogue::of(home).save(&locked, why)?;
        }
    }
    Ok(locked)
}

/// Downloads the packages of a program's lock, unless they are unpacked already.
pub async fn fetch(home: &Home, program: &Program, job: &Job, executor: &Executor) -> Result<()> {
    if let Some(lock) = missing(home, program) {
        seek_consent(home, program, &lock.packages(), job, executor).await?;
    }
    fetch_again(home, program, executor).await
}

/// The same for a stored task's program, whose download was agreed to when the task began.
pub async fn fetch_again(home: &Home, program: &Program, executor: &Executor) -> Result<()> {
    let Some(lock) = missing(home, program) else { return Ok(()) };
    packages::fetch(home, lock, &|doing| executor.tell(Event::Building(doing))).await
}

fn missing<'a>(home: &Home, program: &'a Program) -> Option<&'a Lock> {
    program.lock().filter(|lock| !packages_folder(home, lock).is_dir())
}

/// Even a program that can use nothing needs this, since the download is the host's own act.
async fn seek_consent(
    home: &Home,
    program: &Program,
    packages: &[String],
    job: &Job,
    executor: &Executor,
) -> Result<()> {
    if matches!(job.consent, Consent::Given) {
        return Ok(());
    }
    // A lock from elsewhere may hold any packages, whatever its script declares.
    let is_as_resolved_here =
        program.lock().is_none() || program.lock() == locks::find(home, program)?.as_ref();
    if is_as_resolved_here && program.has_only_packages_of(&job.downloads) {
        return Ok(());
    }
    // Its card named them. An approval of an earlier version did not.
    if program.lock().is_some() && !Approvals::of(home).for_digest(program.digest())?.is_empty() {
        return Ok(());
    }
    let mut answer = None;
    if let Some(approver) = executor.approver() {
        answer = approver.approve(Question::Download(packages)).await;
    }
    let why = match answer {
        Some(Answer::Yes | Answer::Always) => return Ok(()),
        Some(Answer::No) => "you said no",
        None => "nobody has agreed to that",
    };
    let message = format!("{} needs to download {}, and {why}", program.name(), some_of(packages));
    Err(Error::new(ErrorKind::NotApproved, message)
        .with_help("`subharness lock PROGRAM` downloads its packages"))
}
