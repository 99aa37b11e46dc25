//! The faults of a script that would stop every run: a syntax error, or an import that is sure to fail.

use super::imports::{Import, When};
use super::survey::{Survey, is_provided, was_in_the_standard_library};
use crate::rules::bundle::Sibling;
use crate::rules::error::{Error, Result};
use crate::rules::script::Script;
use crate::rules::text::shorten;
use std::collections::{BTreeSet, HashMap, HashSet};

/// A package that lies deeper than this is not checked.
const MOST_LEVELS: usize = 16;

#[derive(Clone, Copy)]
pub struct RunsAs {
    pub main: bool,
    pub native: bool,
}

/// `packages` are the top names that it can import. `None` while they are not locked.
pub fn check(
    script: &Script,
    survey: &Survey,
    runs_as: RunsAs,
    siblings: &[Sibling],
    packages: Option<&BTreeSet<String>>,
) -> Result<()> {
    if let Some(error) = &survey.syntax_error {
        return Err(error.clone());
    }
    if survey.may_make_modules {
        return Ok(());
    }
    let own = if runs_as.main { When::AsMain } else { When::InRun };
    let mut check = Check::new(siblings, packages, runs_as.native);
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

struct Check<'a> {
    /// The top names of its siblings and its packages. `None` while the packages are not locked.
    known: Option<HashSet<&'a str>>,
    unseen: HashMap<&'a str, &'a Sibling>,
    /// The siblings that are always imported.
    unchecked: Vec<&'a Sibling>,
    is_native: bool,
}

impl<'a> Check<'a> {
    fn new(
        siblings: &'a [Sibling],
        packages: Option<&'a BTreeSet<String>>,
        is_native: bool,
    ) -> Self {
        let mut unseen = HashMap::new();
        let mut tops = HashSet::new();
        for sibling in siblings {
            unseen.insert(sibling.module.as_str(), sibling);
            tops.extend(sibling.module.split('.').next());
        }
        tops.extend(packages.into_iter().flatten().map(String::as_str));
        let known = packages.map(|_| tops);
        Self { known, unseen, unchecked: Vec::new(), is_native }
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
        let was_provided = self.is_native && was_in_the_standard_library(import.top());
        if is_known || is_provided(import.top()) || was_provided {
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
