//! A person's own look at a program's evidence, and corrections to it.

use super::compare::read_output;
use crate::rules::approval::Consent;
use crate::rules::error::{Error, Result};
use crate::rules::path::WorkPath;
use crate::store::evidence::{Evidence, EvidenceFolder, KeptCase};
use crate::store::home::Home;
use crate::store::settings::Settings;
use crate::store::versions::Versions;
use crate::tasks::assignment::secrets_of;
use serde::Serialize;
use serde_json::Value;

/// What one case holds. Any text in it may be a guest's.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct CaseDetails {
    /// Its line in the list.
    #[serde(flatten)]
    pub kept: KeptCase,
    /// The run's input.
    pub input: Value,
    /// Its arguments.
    pub arguments: Vec<String>,
    /// The files whose bytes are kept.
    pub files: Vec<WorkPath>,
    /// The calls whose replies are kept.
    pub calls: Vec<String>,
    /// The expected output, unless it has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<Value>,
    /// The paths that are expected to change, or `None` if that is not known.
    pub changes: Option<Vec<WorkPath>>,
}

pub fn folder_of(home: &Home, name: &str) -> Result<EvidenceFolder> {
    Ok(EvidenceFolder::of(home, &Versions::named(home, name)?.saved.name))
}

pub fn details(home: &Home, name: &str, wanted: &str) -> Result<CaseDetails> {
    let folder = folder_of(home, name)?;
    let mut evidence = folder.read()?;
    let kept = evidence.cases.remove(folder.position(&evidence, wanted)?);
    let case = folder.case(&kept)?;
    Ok(CaseDetails {
        kept,
        input: read_output(&case.input)?,
        files: case.files.contents().into_iter().map(|(path, ..)| path.clone()).collect(),
        calls: case.exchanges.iter().map(|exchange| exchange.call.brief()).collect(),
        output: case.output.as_deref().map(read_output).transpose()?,
        changes: case.has_all_changes.then(|| case.changes.into_keys().collect()),
        arguments: case.meta.arguments,
    })
}

pub fn correct(settings: &Settings, name: &str, wanted: &str, output: &Value) -> Result<Evidence> {
    let versions = Versions::named(&settings.home, name)?;
    let (_, program) = versions.in_use(None, &Consent::Ask)?;
    if let Some(schema) = &program.manifest().output
        && let Err(why) = schema.check(output)
    {
        return Err(Error::invalid(format!(
            "that output does not fit the schema of {name}: {why}"
        ))
        .with_help("`subharness inspect` shows the output that it gives"));
    }
    let mut output = output.clone();
    secrets_of(settings, &program).scrub_json(&mut output);
    folder_of(&settings.home, name)?.correct(wanted, output.to_string())
}
