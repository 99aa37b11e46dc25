//! `new`, `build`, `setup`, `wit`, `completions` and `man`.

use super::{Context, write_file};
use crate::cli::arguments::Arguments;
use crate::cli::console::{Exit, print, say};
use crate::cli::progress::{self, onlooker};
use clap::CommandFactory;
use serde_json::json;
use std::path::{Path, PathBuf};
use subharness::{Error, Host, Language, Program, Result};

impl Context {
    pub(super) fn new_project(&self, folder: &Path, language: Language) -> Result<Exit> {
        self.host.new_project(folder, language)?;
        let name = folder.to_string_lossy();
        Ok(self.console.report(&json!({ "project": name, "language": language }), || {
            let word = shlex::try_quote(&name).unwrap_or_default();
            format!("made the {} project {name}. Next:\n  cd {word}\n  subharness build\n  subharness run .\n  subharness test", language.title())
        }))
    }

    pub(super) async fn build(&self, project: &Path, output: Option<PathBuf>) -> Result<Exit> {
        let program = self.host.build(project, &onlooker()).await?;
        progress::clear();
        self.write_program(
            &program,
            &output.unwrap_or_else(|| project.join(format!("{}.wasm", program.name()))),
        )
    }

    pub(super) async fn set_up(&self, language: Language) -> Result<Exit> {
        self.host.set_up(language, &onlooker()).await?;
        progress::clear();
        Ok(self
            .console
            .report(&json!({ "ready": language }), || format!("{} is ready", language.title())))
    }

    pub(super) fn wit(&self, folder: Option<&Path>) -> Result<Exit> {
        let Some(folder) = folder else {
            // As one file, the package is declared once.
            let bodies = Host::WIT
                .iter()
                .skip(1)
                .map(|(_, text)| text.split_once('\n').map_or("", |(_, body)| body));
            let text: String = [Host::WIT[0].1].into_iter().chain(bodies).collect();
            return Ok(self.console.report(&json!({ "wit": text }), || text.clone()));
        };
        std::fs::create_dir_all(folder).map_err(Error::io("make", folder))?;
        Host::WIT
            .iter()
            .try_for_each(|(name, text)| write_file(&folder.join(name), text.as_bytes()))?;
        let names: Vec<&str> = Host::WIT.iter().map(|(name, _)| *name).collect();
        Ok(self.console.report(&json!({ "files": names }), || {
            format!("wrote {} files in {}", names.len(), folder.display())
        }))
    }
}

/// Running a project does not build it, so an edit that has no effect yet is pointed out.
pub(super) fn note_if_stale(project: &Path, program: &Program) {
    let changed = |path: &Path| path.metadata().and_then(|facts| facts.modified()).ok();
    let Some(built) = changed(&project.join(format!("{}.wasm", program.name()))) else { return };
    let is_source = |path: &Path| {
        path.extension()
            .is_some_and(|ending| ["rs", "py", "js"].iter().any(|known| ending == *known))
    };
    let mut files =
        ignore::WalkBuilder::new(project).require_git(false).build().flatten().take(10_000);
    if let Some(newer) =
        files.find(|file| is_source(file.path()) && changed(file.path()) > Some(built))
    {
        say(
            "note",
            &format!("{} has changed since the last `subharness build`", newer.path().display()),
        );
    }
}

pub(super) fn completions(shell: clap_complete::Shell) -> Exit {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "subharness", &mut script);
    print(&String::from_utf8_lossy(&script));
    Exit::Done
}

pub(super) fn man(folder: Option<&Path>) -> Result<Exit> {
    let mut page = Vec::new();
    let written = match folder {
        Some(folder) => std::fs::create_dir_all(folder)
            .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder)),
        None => clap_mangen::Man::new(Arguments::command()).render(&mut page),
    };
    written.map_err(Error::io("write", folder.unwrap_or(Path::new("the page"))))?;
    print(&String::from_utf8_lossy(&page));
    Ok(Exit::Done)
}
