//! The faults of a script that would stop every run: a syntax error, or an import that is sure to fail.

use super::specifier::{Specifier, candidates};
use super::survey::{Import, Survey};
use crate::rules::bundle::Sibling;
use crate::rules::error::{Error, Result};
use crate::rules::script::Script;
use crate::rules::text::shorten;
use std::collections::{BTreeSet, HashMap, HashSet};

/// `packages` are the names that it can import. `None` while they are not locked.
pub fn check(
    script: &Script,
    survey: &Survey,
    siblings: &[Sibling],
    packages: Option<&BTreeSet<String>>,
) -> Result<()> {
    let mut check = Check {
        script: script.file,
        siblings: siblings.iter().map(|sibling| (sibling.file.as_str(), sibling)).collect(),
        packages,
        seen: HashSet::new(),
        unchecked: Vec::new(),
    };
    check.file(script.file, script.source, survey)?;
    while let Some(Sibling { file, source, .. }) = check.unchecked.pop() {
        check.file(file, source, &Survey::of(file, source))?;
    }
    Ok(())
}

struct Check<'a> {
    script: &'a str,
    siblings: HashMap<&'a str, &'a Sibling>,
    packages: Option<&'a BTreeSet<String>>,
    seen: HashSet<&'a str>,
    unchecked: Vec<&'a Sibling>,
}

impl Check<'_> {
    fn file(&mut self, file: &str, source: &str, survey: &Survey) -> Result<()> {
        if let Some(error) = &survey.syntax_error {
            return Err(error.clone());
        }
        for import in survey.imports.iter().filter(|import| import.is_certain) {
            self.import(file, import)
                .map_err(|error| error.at(file, source, import.start..import.end))?;
        }
        Ok(())
    }

    fn import(&mut self, file: &str, import: &Import) -> Result<()> {
        let refuse = |what: &str, why: &str, help: &str| {
            let message = format!("{file} imports {}, which {why}", shorten(what, 200));
            Err(Error::invalid(message).with_help(help))
        };
        match Specifier::of(&import.specifier) {
            Specifier::Provided | Specifier::Npm(_) => Ok(()),
            Specifier::Package(name) if self.packages.is_none_or(|known| known.contains(name)) => {
                Ok(())
            }
            Specifier::Package(name) => refuse(
                name,
                "it does not declare",
                "name its package with --with PACKAGE, in the manifest's `packages`, \
                 or in a package.json beside the script",
            ),
            Specifier::Relative(specifier) if self.finds(file, specifier) => Ok(()),
            Specifier::Relative(specifier) => refuse(
                specifier,
                "is not among its files",
                "a script imports JavaScript, TypeScript and JSON files, from its own folder or \
                 the workspace, and none that is named like a credential",
            ),
            Specifier::Other => refuse(
                &import.specifier,
                "is neither a relative path nor a package's name",
                "code comes only from beside the script and from your npm registry: \
                 write `./FILE` or `npm:PACKAGE`",
            ),
        }
    }

    fn finds(&mut self, importer: &str, specifier: &str) -> bool {
        for file in candidates(importer, specifier) {
            if file == self.script {
                return true;
            }
            if let Some(&sibling) = self.siblings.get(file.as_str()) {
                if self.seen.insert(&sibling.file) {
                    self.unchecked.push(sibling);
                }
                return true;
            }
        }
        false
    }
}
