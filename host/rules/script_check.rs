//! The faults of a script that are known before it runs. Each would stop every run, so it is an
//! error, and no closer look.

use super::bundle::Sibling;
use super::error::{Error, Result};
use super::program::Program;
use super::python::{Import, Survey, When, is_provided};
use super::script::Language;
use super::text::shorten;
use std::collections::{HashMap, HashSet};

/// A package that lies deeper than this is not checked.
const MOST_LEVELS: usize = 16;

pub fn check(program: &Program) -> Result<()> {
    let Some((script, survey)) = program.script().zip(program.survey()) else {
        return refuse_python_keys(program);
    };
    if let Some(error) = &survey.syntax_error {
        return Err(error.clone());
    }
    if survey.may_make_modules {
        return Ok(());
    }
    let own = if program.is_main() { When::AsMain } else { When::InRun };
    let mut check = Check::new(program);
    for import in &survey.imports {
        if import.when == When::Always || import.when == own {
            check.import(script.file, script.source, import)?;
        }
    }
    while let Some(sibling) = check.unchecked.pop() {
        let survey = Survey::of(&sibling.file, &sibling.source);
        if let Some(error) = survey.syntax_error {
            return Err(error);
        }
        if survey.may_make_modules {
            return Ok(());
        }
        for import in survey.imports.iter().filter(|import| import.when == When::Always) {
            check.import(&sibling.file, &sibling.source, import)?;
        }
    }
    Ok(())
}

/// Nothing would act on them.
fn refuse_python_keys(program: &Program) -> Result<()> {
    let is_script = program.script().is_some();
    if !program.packages().is_empty() || (is_script && program.manifest().main) {
        let message = format!(
            "{} is not a {} script, so it takes neither `packages` nor `main`",
            program.name(),
            Language::Python.title()
        );
        return Err(Error::invalid(message).with_help("a project builds its packages in"));
    }
    Ok(())
}

struct Check<'a> {
    /// The top names of its siblings and its packages. `None` while the packages are not locked.
    known: Option<HashSet<&'a str>>,
    unseen: HashMap<&'a str, &'a Sibling>,
    /// The siblings that are always imported.
    unchecked: Vec<&'a Sibling>,
}

impl<'a> Check<'a> {
    fn new(program: &'a Program) -> Self {
        let mut unseen = HashMap::new();
        let mut tops = HashSet::new();
        for sibling in program.siblings() {
            unseen.insert(sibling.module.as_str(), sibling);
            tops.extend(sibling.module.split('.').next());
        }
        if let Some(lock) = program.lock() {
            tops.extend(lock.modules.iter().map(String::as_str));
        }
        let known = program.locked_packages().map(|_| tops);
        Self { known, unseen, unchecked: Vec::new() }
    }

    fn import(&mut self, file: &str, source: &str, import: &Import) -> Result<()> {
        if import.level > 0 {
            return Ok(());
        }
        // To import a module loads the packages above it too.
        let dots = import.module.match_indices('.').map(|(at, _)| at).take(MOST_LEVELS);
        for end in dots.chain([import.module.len()]) {
            self.unchecked.extend(self.unseen.remove(&import.module[..end]));
        }
        let is_known = self.known.as_ref().is_none_or(|known| known.contains(import.top()));
        if is_known || is_provided(import.top()) {
            return Ok(());
        }
        let module = shorten(import.top(), 100);
        let help = "name its package with --with PACKAGE, or in the manifest's `packages`; \
                    or put the module beside the script";
        Err(Error::invalid(format!("{file} imports {module}, which it does not declare"))
            .at(file, source, import.span.clone())
            .with_help(help))
    }
}
