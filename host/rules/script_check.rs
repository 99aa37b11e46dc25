//! The faults of a script that are known before it runs. Each would stop every run, so it is an
//! error, and no closer look.

use super::error::{Error, Result};
use super::program::Program;
use super::python::{Import, Survey, When, is_provided};
use super::script::Language;
use super::text::shorten;
use std::collections::HashSet;

pub fn check(program: &Program) -> Result<()> {
    let Some((script, survey)) = program.script().zip(program.survey()) else {
        return refuse_python_keys(program);
    };
    if let Some(error) = &survey.syntax_error {
        return Err(error.clone());
    }
    let own = if program.is_main() { When::AsMain } else { When::InRun };
    let mut check = Check { program, unchecked: Vec::new(), seen: HashSet::new() };
    for import in &survey.imports {
        if import.when == When::Always || import.when == own {
            check.import(script.file, script.source, import)?;
        }
    }
    while let Some(number) = check.unchecked.pop() {
        let sibling = &program.siblings()[number];
        let survey = Survey::of(&sibling.file, &sibling.source);
        if let Some(error) = survey.syntax_error {
            return Err(error);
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
    program: &'a Program,
    /// The siblings that are always imported, by number.
    unchecked: Vec<usize>,
    seen: HashSet<usize>,
}

impl Check<'_> {
    fn import(&mut self, file: &str, source: &str, import: &Import) -> Result<()> {
        if import.level > 0 {
            return Ok(());
        }
        let mut is_sibling = false;
        for (number, sibling) in self.program.siblings().iter().enumerate() {
            if sibling.module.split('.').next() != Some(import.top()) {
                continue;
            }
            is_sibling = true;
            if loads(import, &sibling.module) && self.seen.insert(number) {
                self.unchecked.push(number);
            }
        }
        if is_sibling || is_provided(import.top()) || self.may_be_in_a_package(import.top()) {
            return Ok(());
        }
        let module = shorten(import.top(), 100);
        let help = "name its package with --with PACKAGE, or in the manifest's `packages`; \
                    or put the module beside the script";
        Err(Error::invalid(format!("{file} imports {module}, which it does not declare"))
            .at(file, source, import.span.clone())
            .with_help(help))
    }

    fn may_be_in_a_package(&self, top: &str) -> bool {
        match self.program.lock() {
            Some(lock) => lock.modules.contains(top),
            None => !self.program.packages().is_empty(),
        }
    }
}

/// Whether making an import loads this module: the one that it names, or a package above that.
fn loads(import: &Import, module: &str) -> bool {
    import.module.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
