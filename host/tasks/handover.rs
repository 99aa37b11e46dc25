//! What the generalist is shown of the program, and which belt it gets.

use super::generalist_scripts::GeneralistScripts;
use super::open_run::OpenRun;
use crate::capabilities::belt::Edition;
use crate::capabilities::script::ScriptTool;
use crate::gate::journal::Offer;
use crate::rules::outcome::Halt;
use crate::rules::program::Program;
use crate::rules::secrets::Secrets;
use crate::rules::text::shorten_middle;
use crate::wasm::Handover;

/// Every turn pays for the source again.
const LONGEST_SCRIPT: usize = 12_000;
const LONGEST_SIBLINGS: usize = 6000;

pub fn prepare(run: &OpenRun<'_>, reason: &str, end_of_log: &str) -> Result<Handover, Halt> {
    let program = run.assignment.program();
    let secrets = run.assignment.secrets();
    let mut end_of_log = end_of_log.to_owned();
    secrets.scrub_text(&mut end_of_log);
    Ok(Handover {
        reason: reason.to_owned(),
        effects: run.keeper.effects(),
        source: source_of(program, &secrets),
        end_of_log,
        is_main: program.is_main(),
        belt: belt_for(run)?,
    })
}

fn belt_for(run: &OpenRun<'_>) -> Result<Edition, Halt> {
    let languages = match run.earlier_belt.clone() {
        Some(Offer::First) => return Ok(Edition::First),
        Some(Offer::Current(languages)) => languages,
        None => {
            let languages = run.assignment.services.script_languages();
            run.keeper.record_belt(&languages)?;
            languages
        }
    };
    let mut script = None;
    if !languages.is_empty() {
        script = Some(ScriptTool::new(GeneralistScripts::new(run), languages));
    }
    Ok(Edition::Current { script })
}

/// The script, and those of its own modules that there is room for.
fn source_of(program: &Program, secrets: &Secrets) -> Vec<(String, String)> {
    let Some(script) = program.script() else { return Vec::new() };
    let scrubbed = |source: &str| {
        let mut text = source.to_owned();
        secrets.scrub_text(&mut text);
        text
    };
    let text = shorten_middle(&scrubbed(script.source), LONGEST_SCRIPT).into_owned();
    let mut files = vec![(script.file.to_owned(), text)];

    let not_its_own = program.siblings_needing_consent();
    let mut room = LONGEST_SIBLINGS;
    for sibling in program.siblings() {
        let size = sibling.file.len() + sibling.source.len();
        if size <= room && !not_its_own.contains(&sibling.file.as_str()) {
            room -= size;
            files.push((sibling.file.clone(), scrubbed(&sibling.source)));
        }
    }
    files
}
