//! The saved programs, each with its versions, approval and track record.

use super::catalogue::Catalogue;
use super::home::Home;
use super::programs::{Programs, Version};
use super::track_record::{Drift, Runs, TrackRecord};
use super::versions::Versions;
use crate::rules::approval::{Approval, Consent};
use crate::rules::error::Result;
use serde::Serialize;

/// One line of `subharness list`.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct SavedProgram {
    /// Its name.
    pub name: String,
    /// Its versions, oldest first.
    pub versions: Vec<Version>,
    /// The approval that the latest version has in some workspace.
    pub approval: Option<Approval>,
    /// Whether the latest version can use nothing, and so needs none.
    pub needs_no_approval: bool,
    /// The number of the version that its name runs unasked, if there is one.
    pub in_use: Option<usize>,
    /// That version's approval in some workspace.
    pub approval_in_use: Option<Approval>,
    /// The numbers of the later versions, which wait for a person.
    pub waiting: Vec<usize>,
    /// How its runs have gone.
    #[serde(flatten)]
    pub record: TrackRecord,
    /// Its recent closer looks, if it has had any.
    pub drift: Option<Drift>,
    /// Why its latest run was refused, if that was.
    pub refusal: Option<String>,
    /// Why the latest version cannot be read, if it cannot.
    pub problem: Option<String>,
}

pub fn list(home: &Home) -> Result<Vec<SavedProgram>> {
    let programs = Programs::of(home);
    let mut lines = Vec::new();
    for name in programs.names()? {
        let runs = Runs::read(&programs, &name);
        let mut line = SavedProgram {
            name,
            record: runs.track_record(),
            refusal: runs.refusal(),
            ..SavedProgram::default()
        };
        if let Err(error) = describe(home, &runs, &mut line) {
            line.problem = Some(error.to_string());
        }
        if line.problem.is_some() || !line.versions.is_empty() {
            lines.push(line);
        }
    }
    Ok(lines)
}

/// Fills in as much of a line as can be read.
fn describe(home: &Home, runs: &Runs, line: &mut SavedProgram) -> Result<()> {
    let Some(versions) = Versions::find(home, &line.name)? else { return Ok(()) };
    let catalogue = Catalogue::of(home);
    line.versions = versions.saved.versions.clone();
    let latest = Programs::of(home).read(&versions.saved, versions.saved.latest()?)?;
    line.needs_no_approval = latest.ceiling().whitelist.is_empty();
    line.approval = catalogue.approval(&latest, None)?;
    if let Some((version, program)) = versions.approved()? {
        line.in_use = Some(version.version);
        line.approval_in_use = catalogue.approval(&program, None)?;
    }
    line.waiting = versions.waiting()?;
    let (version, _) = versions.in_use(None, &Consent::Ask)?;
    line.drift = runs.drift(version.digest);
    Ok(())
}
