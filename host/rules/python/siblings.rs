//! Finding the files near a script that it imports, and those that they import.

use super::imports::Import;
use super::search_path::join;
use super::survey::{Survey, cannot_be_shadowed, is_provided};
use crate::rules::bundle::{Sibling, SourceFolder};
use crate::rules::error::{Error, Result};
use crate::rules::script::Script;
use std::collections::{BTreeMap, HashSet};

const MOST_FOLDERS: usize = 16;
/// The most modules that are looked for, found or not.
const MOST_SOUGHT: usize = 20_000;

/// They come sorted by module, so that a digest does not depend on the order of the search.
pub fn find_siblings(
    script: &Script<'_>,
    survey: &Survey,
    is_main: bool,
    files: &dyn SourceFolder,
) -> Result<Vec<Sibling>> {
    let mut search = Search {
        files,
        script_file: script.file,
        is_main,
        roots: vec![String::new()],
        sought: HashSet::new(),
        packages: BTreeMap::new(),
        found: BTreeMap::new(),
        size: 0,
        unread: Vec::new(),
    };
    // A script inside a package is run with `-m`, from the folder above.
    if files.read("__init__.py", &["py"])?.is_some() {
        search.roots.push("..".into());
    }
    search.follow("", survey)?;
    while let Some(module) = search.unread.pop() {
        let sibling = &search.found[&module];
        let package = sibling.package().to_owned();
        let survey = Survey::of(&sibling.file, &sibling.source);
        search.follow(&package, &survey)?;
    }
    Ok(search.found.into_values().collect())
}

struct Search<'a> {
    files: &'a dyn SourceFolder,
    script_file: &'a str,
    is_main: bool,
    /// The folders in which a top name is looked for.
    roots: Vec<String>,
    sought: HashSet<String>,
    /// The folder of each package, with or without an `__init__.py`.
    packages: BTreeMap<String, String>,
    found: BTreeMap<String, Sibling>,
    size: usize,
    unread: Vec<String>,
}

/// The module that an import names, when a file of this package makes it.
fn absolute_name(package: &str, import: &Import) -> Option<String> {
    if import.level == 0 {
        return Some(import.module.clone());
    }
    let mut parts: Vec<&str> = package.split_terminator('.').collect();
    if import.level > parts.len() {
        return None;
    }
    parts.truncate(parts.len() + 1 - import.level);
    parts.extend(import.module.split_terminator('.'));
    Some(parts.join("."))
}

fn is_identifier(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

impl Search<'_> {
    fn follow(&mut self, package: &str, survey: &Survey) -> Result<()> {
        for folder in &survey.added_folders {
            if !self.roots.contains(folder) && self.roots.len() < MOST_FOLDERS {
                self.roots.push(folder.clone());
                self.sought.clear();
            }
        }
        for import in &survey.imports {
            let Some(module) = absolute_name(package, import) else { continue };
            self.seek_with_its_packages(&module)?;
            if self.packages.contains_key(&module) {
                for name in &import.names {
                    self.seek(&format!("{module}.{name}"))?;
                }
            }
        }
        Ok(())
    }

    fn seek_with_its_packages(&mut self, module: &str) -> Result<()> {
        for (dot, _) in module.match_indices('.') {
            self.seek(&module[..dot])?;
            if !self.packages.contains_key(&module[..dot]) {
                return Ok(());
            }
        }
        self.seek(module)
    }

    /// Looks as CPython does: for a package, then a module, and last a plain folder.
    fn seek(&mut self, module: &str) -> Result<()> {
        if self.found.contains_key(module) || !self.sought.insert(module.to_owned()) {
            return Ok(());
        }
        if self.sought.len() > MOST_SOUGHT {
            return Err(self.too_much(&format!("{MOST_SOUGHT} modules")));
        }
        let (folders, name) = match module.rsplit_once('.') {
            Some((package, name)) => (Vec::from_iter(self.packages.get(package).cloned()), name),
            // The standard library comes first for a `run` script, whose folder is on no path.
            None if cannot_be_shadowed(module) => return Ok(()),
            None if !self.is_main && is_provided(module) => return Ok(()),
            None => (self.roots.clone(), module),
        };
        if !is_identifier(name) {
            return Ok(());
        }
        let mut plain_folder = None;
        for path in folders.iter().filter_map(|folder| join(folder, name)) {
            if self.files.is_folder(&path) {
                if self.add(module, format!("{path}/__init__.py"))? {
                    self.packages.insert(module.to_owned(), path);
                    return Ok(());
                }
                plain_folder.get_or_insert(path.clone());
            }
            if self.add(module, format!("{path}.py"))? {
                return Ok(());
            }
        }
        if let Some(folder) = plain_folder
            && !is_provided(module)
        {
            self.packages.insert(module.to_owned(), folder);
        }
        Ok(())
    }

    /// Says whether there is such a file.
    fn add(&mut self, module: &str, file: String) -> Result<bool> {
        // A script called `csv.py` that imports `csv` does not mean itself.
        if file == self.script_file && is_provided(module) {
            return Ok(false);
        }
        let Some(source) = self.files.read(&file, &["py"])? else { return Ok(false) };
        self.size += source.len();
        Sibling::check_totals(self.script_file, self.found.len() + 1, self.size)?;
        self.found.insert(module.to_owned(), Sibling { module: module.to_owned(), file, source });
        self.unread.push(module.to_owned());
        Ok(true)
    }

    fn too_much(&self, limit: &str) -> Error {
        Error::invalid(format!("{} imports more than the limit of {limit}", self.script_file))
            .with_help("make a package of what it imports, and declare that")
    }
}
