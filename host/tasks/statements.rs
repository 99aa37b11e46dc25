//! The signed statements that carry a pass or a repair: making one, and checking one.

use crate::capabilities::files::workspace::{self, Workspace};
use crate::capabilities::test_runs::Baseline;
use crate::capabilities::test_runs::snapshot::Walk;
use crate::rules::confinement::Confinement;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::evidence::IgnoreRules;
use crate::rules::program::Program;
use crate::rules::repair::Repair;
use crate::rules::text::some_of;
use crate::rules::verdict::Receipt;
use crate::store::home::Home;
use crate::store::keys::{Key, PublicKey};
use crate::store::programs::Programs;
use crate::store::statement::{self, Attribution, Statement};
use crate::system::disk;
use serde_json::Value;
use std::path::Path;

const LARGEST_STATEMENT: usize = 32 << 20;

/// What a statement may admit to and still be accepted.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct Leniency {
    /// Tests that changed during the task.
    pub changed_tests: bool,
    /// Tests that ran unconfined, or with the network open.
    pub unconfined: bool,
}

impl Leniency {
    /// One that accepts neither.
    pub fn new() -> Self {
        Self::default()
    }

    /// Whether to accept tests that changed during the task.
    pub fn changed_tests(self, changed_tests: bool) -> Self {
        Self { changed_tests, ..self }
    }

    /// Whether to accept tests that ran unconfined, or with the network open.
    pub fn unconfined(self, unconfined: bool) -> Self {
        Self { unconfined, ..self }
    }
}

/// Only a receipt can be signed, and a statement is never accepted back as one.
pub(super) fn sign(
    home: &Home,
    receipt: &Receipt,
    baseline: &Baseline,
    program: Option<Attribution>,
) -> Result<Value> {
    let key = Key::of(home)?;
    let execution = receipt.execution();
    Ok(key.sign(&Statement {
        workspace: Digest::try_from(execution.workspace.as_str())?,
        ignore_rules: baseline.rules.clone(),
        program,
        plan: execution.plan.clone(),
        counts: execution.counts,
        base: baseline.commit.clone(),
        changed_tests: execution.changed_tests.clone(),
        findings: execution.findings.clone(),
        confinement: execution.confinement,
        network: execution.network,
        evidence_ref: receipt.evidence_ref(),
        issued: disk::now(),
    }))
}

/// The digest of a workspace, under these ignore rules or else those that it has now.
pub fn digest(home: &Home, dir: &Path, frozen: Option<&IgnoreRules>) -> Result<Digest> {
    let workspace = &Workspace::open(&workspace::locate(dir)?, home)?;
    let wanted = &|| true;
    let walk = Walk { workspace, frozen, with_ignored: false, wanted };
    let snapshot = walk.take().map_err(Error::io("digest", dir))?;
    let hashes = snapshot.hashes(workspace, &home.cache, wanted);
    Ok(snapshot.digest(&hashes.map_err(Error::io("digest", dir))?))
}

pub fn check(
    home: &Home,
    file: &Path,
    key: &PublicKey,
    dir: &Path,
    leniency: Leniency,
) -> Result<Statement> {
    let envelope = disk::read_up_to(file, LARGEST_STATEMENT)?;
    let statement = statement::open(&file.display().to_string(), &envelope, key)?;
    let reject = |why: &str, help: &str| Err(Error::new(ErrorKind::Conflict, why).with_help(help));
    if !statement.changed_tests.is_empty() && !leniency.changed_tests {
        let changed = some_of(&statement.changed_tests);
        return reject(
            &format!("the tests passed only after these changed: {changed}"),
            "read those changes, then pass --allow-test-changes",
        );
    }
    let was_unconfined = statement.confinement == Confinement::None || statement.network;
    if was_unconfined && !leniency.unconfined {
        return reject(
            "the tests ran unconfined, or with the network open",
            "if you trust the code that ran, pass --allow-unconfined",
        );
    }
    if digest(home, dir, Some(&statement.ignore_rules))? != statement.workspace {
        return reject(
            &format!("{} is not the workspace that was tested", dir.display()),
            "name the right folder with --dir, or run the tests again; \
             a file saved in the workspace afterwards changes it",
        );
    }
    Ok(statement)
}

/// `None` if it is a statement of another kind. With no `program`, the repair must be a version that
/// is saved here, so that a check which waits for a pass takes nothing else in its place.
pub fn check_repair(
    home: &Home,
    file: &Path,
    key: &PublicKey,
    program: Option<&Program>,
) -> Result<Option<Repair>> {
    let envelope = disk::read_up_to(file, LARGEST_STATEMENT)?;
    let name = file.display().to_string();
    let Some(repair) = statement::open_repair(&name, &envelope, key)? else { return Ok(None) };
    let is_at_hand = match program {
        Some(program) => program.digest() == repair.to,
        None => Programs::of(home).find(&repair.program)?.is_some_and(|one| one.holds(repair.to)),
    };
    if !is_at_hand {
        let missing = if program.is_some() { "is another program" } else { "is not saved here" };
        let message = format!("{name} is about a repair of {}, which {missing}", repair.program);
        return Err(Error::new(ErrorKind::Conflict, message)
            .with_help("name the repaired program with --program"));
    }
    Ok(Some(repair))
}

/// What this home signed when it accepted these bytes as a repair, if it did.
pub fn repair_of(home: &Home, program: &Program) -> Result<Option<Repair>> {
    let programs = Programs::of(home);
    let Some(saved) = programs.owner_of(program)? else { return Ok(None) };
    let file = programs.repair_file(&saved.name, program.digest());
    if !file.exists() {
        return Ok(None);
    }
    check_repair(home, &file, &Key::of(home)?.public(), Some(program))
}
