//! The faults of a script that are known before it runs. Each would stop every run, so it is an
//! error, and no closer look.

use super::error::{Error, Result};
use super::program::Program;
use super::survey::Survey;
use super::{javascript, python, shell_script};
use std::collections::BTreeSet;

pub fn check(program: &Program) -> Result<()> {
    let Some((script, survey)) = program.script().zip(program.survey()) else {
        return refuse_keys_of_scripts(program);
    };
    program.in_its_language(&program.manifest().packages)?;
    let none = BTreeSet::new();
    let mut packages = program.lock().map(|lock| &lock.modules);
    if program.packages().is_empty() {
        packages = Some(&none);
    }
    let siblings = program.siblings();
    match survey {
        Survey::Python(survey) => {
            let how = python::RunsAs { main: program.is_main(), native: program.is_native() };
            python::check(&script, survey, how, siblings, packages)
        }
        Survey::JavaScript(survey) => javascript::check(&script, survey, siblings, packages),
        Survey::Shell => shell_script::shell_of(&script).map(drop),
    }
}

/// Nothing would act on them.
fn refuse_keys_of_scripts(program: &Program) -> Result<()> {
    if !program.manifest().packages.is_empty() {
        let message = format!("{} is not a script, so it takes no `packages`", program.name());
        return Err(Error::invalid(message).with_help("a project builds its packages in"));
    }
    if program.manifest().native {
        let message = format!("{} is not a script, so it cannot be `native`", program.name());
        return Err(Error::invalid(message).with_help("remove that key"));
    }
    Ok(())
}
