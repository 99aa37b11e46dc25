//! Finding the files that a script imports, and the packages that those name.

use super::specifier::{EXTENSIONS, Specifier, candidates};
use super::survey::Survey;
use crate::rules::bundle::{Sibling, SourceFolder};
use crate::rules::error::{Error, Result};
use crate::rules::requirement::Requirement;
use crate::rules::script::Script;
use std::collections::{BTreeMap, BTreeSet};

/// Each is several looks at the disk.
const MOST_RELATIVE_IMPORTS: usize = 20_000;

#[derive(Default)]
pub struct Found {
    pub siblings: Vec<Sibling>,
    /// The packages that `npm:` specifiers name.
    pub requirements: BTreeSet<Requirement>,
    /// The packages that are imported by their bare names.
    pub bare_names: BTreeSet<String>,
}

/// The packages that one file's `npm:` specifiers name.
pub fn named_packages(file: &str, source: &str, survey: &Survey) -> Result<Vec<Requirement>> {
    let mut requirements = Vec::new();
    for import in &survey.imports {
        if let Specifier::Npm(package) = Specifier::of(&import.specifier) {
            let refuse = |why| Error::invalid(why).at(file, source, import.start..import.end);
            requirements.push(Requirement::of_npm(package).map_err(refuse)?);
        }
    }
    Ok(requirements)
}

pub fn find_siblings(
    script: &Script,
    survey: &Survey,
    folder: &impl SourceFolder,
    survey_of: impl Fn(&str, &str) -> Survey,
) -> Result<Found> {
    let mut search = Search {
        script: script.file,
        folder,
        sources: BTreeMap::new(),
        unread: Vec::new(),
        found: Found::default(),
        size: 0,
        imports: 0,
    };
    search.follow(script.file, script.source, survey)?;
    while let Some(file) = search.unread.pop() {
        let source = search.sources[&file].clone();
        search.follow(&file, &source, &survey_of(&file, &source))?;
    }
    let mut found = search.found;
    for (file, source) in search.sources {
        found.siblings.push(Sibling { module: file.clone(), file, source });
    }
    Ok(found)
}

struct Search<'a, Folder> {
    script: &'a str,
    folder: &'a Folder,
    sources: BTreeMap<String, String>,
    unread: Vec<String>,
    found: Found,
    size: usize,
    imports: usize,
}

impl<Folder: SourceFolder> Search<'_, Folder> {
    fn follow(&mut self, file: &str, source: &str, survey: &Survey) -> Result<()> {
        self.found.requirements.extend(named_packages(file, source, survey)?);
        for import in &survey.imports {
            match Specifier::of(&import.specifier) {
                Specifier::Relative(specifier) => self.add(file, specifier)?,
                Specifier::Package(name) => _ = self.found.bare_names.insert(name.to_owned()),
                Specifier::Provided | Specifier::Npm(_) | Specifier::Other => {}
            }
        }
        Ok(())
    }

    fn add(&mut self, importer: &str, specifier: &str) -> Result<()> {
        self.imports += 1;
        if self.imports > MOST_RELATIVE_IMPORTS {
            let message = format!("{} has more than {MOST_RELATIVE_IMPORTS} imports", self.script);
            return Err(
                Error::invalid(message).with_help("make it a project with `subharness new`")
            );
        }
        for file in candidates(importer, specifier) {
            if file == self.script || self.sources.contains_key(&file) {
                return Ok(());
            }
            if let Some(source) = self.folder.read(&file, &EXTENSIONS)? {
                self.size += source.len();
                Sibling::check_totals(self.script, self.sources.len() + 1, self.size)?;
                self.sources.insert(file.clone(), source);
                self.unread.push(file);
                return Ok(());
            }
        }
        Ok(())
    }
}
