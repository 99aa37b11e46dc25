//! The toolchains that turn source into components, and the files that they are given.
//!
//! In each function here, `interfaces` are those of the host that the component may import, and
//! `tell` is given a few words about each slow step.

mod build_folder;
mod javascript;
pub mod packages;
mod python;
pub mod runtime;
mod rust;
pub mod sdk;
mod static_link;
mod tool;

use crate::rules::error::Result;
use crate::rules::language::Language;
use crate::rules::program::Program;
use crate::store::home::Home;
use crate::store::settings::Settings;
use crate::system::disk;
use build_folder::{BuildFolder, Source};
pub use javascript::{ComponentParts, MakeComponent};
use runtime::Runtime;
use std::path::Path;

/// Builds and pins the runtime for Python or JavaScript scripts, unless a whole one is there.
pub async fn build_runtime(
    settings: &Settings,
    language: Language,
    interfaces: &[&str],
    make_component: MakeComponent,
    tell: &(dyn Fn(&str) + Send + Sync),
) -> Result<()> {
    if let Ok(runtime) = Runtime::find(settings, language)
        && (runtime.is_packed() || runtime.read().is_ok())
    {
        return Ok(());
    }
    let folder = BuildFolder::new(&settings.home, tell)?;
    let built = if language == Language::Python {
        python::build_runtime(&folder, interfaces).await?
    } else {
        javascript::build(&folder, Source::Runtime, interfaces, make_component).await?
    };
    Runtime::keep(&settings.home, language, &built)
}

/// Compiles a project into a component, which has no manifest yet.
pub async fn build_project(
    home: &Home,
    language: Language,
    project: &Path,
    interfaces: &[&str],
    make_component: MakeComponent,
    tell: &(dyn Fn(&str) + Send + Sync),
) -> Result<Program> {
    let folder = BuildFolder::new(home, tell)?;
    let source = Source::Project(project);
    let built = match language {
        Language::Rust => rust::build(&folder, project).await?,
        Language::Shell => return Err(sdk::no_shell_projects()),
        Language::Python => python::build(&folder, source, interfaces).await?,
        Language::JavaScript => {
            javascript::build(&folder, source, interfaces, make_component).await?
        }
    };
    Program::from_bytes(&built.display().to_string(), disk::read_up_to(&built, Program::LARGEST)?)
}

/// Adds Rust's Wasm target, unless it is there.
pub async fn set_up_rust(home: &Home, tell: &(dyn Fn(&str) + Send + Sync)) -> Result<()> {
    rust::set_up(&BuildFolder::new(home, tell)?).await
}
