//! `new`, `build`, `pack`, `setup` and `wit`.

use super::context::Context;
use crate::cli::exit::Exit;
use crate::cli::{executor, load, output_file, progress};
use serde_json::json;
use std::path::{Path, PathBuf};
use subharness::{Error, Host, Language, Program, Result};

pub fn new(context: &Context, folder: &Path, language: Language) -> Result<Exit> {
    context.host.new_project(folder, language)?;
    let name = folder.to_string_lossy();
    let report = json!({ "project": name, "language": language });
    Ok(context.console.report(&report, || {
        format!(
            "made the {} project {name}. Next:\n  cd {}\n  subharness build\n  \
             subharness run .\n  subharness test",
            language.title(),
            shlex::try_quote(&name).unwrap_or_default()
        )
    }))
}

pub async fn build(context: &Context, project: &Path, output: Option<PathBuf>) -> Result<Exit> {
    let program = context.host.build(project, &executor::progress_only()).await?;
    progress::clear();
    let output = output.unwrap_or_else(|| load::built_file(project, &program));
    write_program(context, &program, &output)
}

pub async fn pack(
    context: &Context,
    component: &Path,
    manifest: &Path,
    output: &Path,
) -> Result<Exit> {
    let program = Program::read(component)?.with_manifest_file(manifest)?;
    let program = load::with_function(&context.host, program, None, &Default::default()).await?;
    write_program(context, &program, output)
}

fn write_program(context: &Context, program: &Program, output: &Path) -> Result<Exit> {
    context.host.check(program)?;
    output_file::write(output, program.bytes())?;
    let file = output.to_string_lossy();
    let report = json!({ "name": program.name(), "file": file, "digest": program.digest() });
    Ok(context.console.report(&report, || format!("{file} ({})", program.digest())))
}

pub async fn set_up(context: &Context, language: Language) -> Result<Exit> {
    context.host.set_up(language, &executor::progress_only()).await?;
    progress::clear();
    let report = json!({ "ready": language });
    Ok(context.console.report(&report, || format!("{} is ready", language.title())))
}

pub fn wit(context: &Context, folder: Option<&Path>) -> Result<Exit> {
    let Some(folder) = folder else {
        let text = wit_as_one_file();
        return Ok(context.console.report(&json!({ "wit": text }), || text));
    };
    std::fs::create_dir_all(folder).map_err(Error::io("make", folder))?;
    let mut names = Vec::new();
    for (name, text) in Host::WIT {
        output_file::write(&folder.join(name), text.as_bytes())?;
        names.push(name);
    }
    let text = || format!("wrote {} files in {}", names.len(), folder.display());
    Ok(context.console.report(&json!({ "files": names }), text))
}

/// The first line of each file declares the package, which one file does only once.
fn wit_as_one_file() -> String {
    let mut whole = String::new();
    for (index, (_, text)) in Host::WIT.iter().enumerate() {
        if index == 0 {
            whole += text;
        } else if let Some((_declaration, body)) = text.split_once('\n') {
            whole += body;
        }
    }
    whole
}
