//! Loading the program that a command names.

use super::arguments::ProgramFlags;
use super::console::eprint_labelled;
use super::{executor, progress};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use subharness::{Entry, Host, Job, Limits, Program, Result};

/// The search for an edited source stops here, so that a huge folder does not hold up a run.
const MOST_FILES_SEARCHED: usize = 10_000;

/// The program with all of its flags applied.
pub async fn program(host: &Host, flags: &ProgramFlags) -> Result<Program> {
    let mut program = find(host, flags)?;
    // `--with` is consent to a download, whatever the command.
    if !flags.script.with.is_empty() && program.has_only_packages_of(&flags.script.with) {
        let job = Job::new().downloads(&flags.script.with);
        program = host.lock(&program, &job, &executor::progress_only()).await?;
    }
    with_function(host, program, flags.invoke.as_deref(), &Limits::default()).await
}

/// The program with its manifest and any earlier lock, before `--invoke` is applied.
pub fn find(host: &Host, flags: &ProgramFlags) -> Result<Program> {
    with_flags(host, host.load(&flags.program, flags.workspace.path())?, flags)
}

/// As [`find`], for a job to run.
pub fn find_to_run(host: &Host, flags: &ProgramFlags, job: &Job) -> Result<Program> {
    with_flags(host, to_run(host, &flags.program, job)?, flags)
}

/// A saved name stands for the version in use, and a later one that waits is pointed out.
pub fn to_run(host: &Host, name: &str, job: &Job) -> Result<Program> {
    let program = host.load_to_run(name, job)?;
    if let Ok(Some((in_use, latest))) = host.later_version(name, &program) {
        let text = format!(
            "this is {name}@{in_use}; {name}@{latest} waits for `subharness approve` or `reject`"
        );
        eprint_labelled("note", &text);
    }
    Ok(program)
}

fn with_flags(host: &Host, mut program: Program, flags: &ProgramFlags) -> Result<Program> {
    warn_if_shadowing(&flags.program, flags.workspace.path(), &program);
    warn_if_stale(Path::new(&flags.program), &program);
    if let Some(file) = &flags.manifest {
        program = program.with_manifest_file(file)?;
    }
    if flags.script.main {
        program = program.as_main()?;
    }
    if flags.script.native {
        program = program.as_native()?;
    }
    host.as_locked_before(&program.with_packages(&flags.script.with)?)
}

pub fn note_main_guard(program: &Program) {
    if program.may_be_meant_as_main() {
        let text = "its `run` is called with the input, and any main guard is skipped; \
                    `--main` or `main = true` runs it as a main program";
        eprint_labelled("note", text);
    }
}

pub fn note_no_network(program: &Program) {
    let whitelist = &program.ceiling().whitelist;
    let names_hosts = whitelist.entries().iter().any(|entry| matches!(entry, Entry::Web(_)));
    if program.is_native() && names_hosts && !whitelist.covers(&Entry::ShellWeb) {
        eprint_labelled("note", "native code reaches its `web:` hosts only with `bash:web`");
    }
}

/// Fills in the function that `--invoke` or the manifest names, and the schemas that follow from
/// its signature.
pub async fn with_function(
    host: &Host,
    program: Program,
    invoke: Option<&str>,
    caps: &Limits,
) -> Result<Program> {
    let manifest = program.manifest();
    let lacks_schemas = manifest.input.is_none() || manifest.output.is_none();
    let mut function = invoke;
    if function.is_none() && lacks_schemas {
        function = manifest.invoke.as_deref();
    }
    let Some(function) = function else { return Ok(program) };
    let executor = executor::progress_only().compile_within(caps);
    let invoking = host.invoking(&program, function, &executor).await;
    progress::clear();
    invoking
}

/// Where a project's program is built to, by default.
pub fn built_file(project: &Path, program: &Program) -> PathBuf {
    project.join(format!("{}.wasm", program.name()))
}

/// The user's own program wins over a different one of that name in the workspace.
fn warn_if_shadowing(name: &str, workspace: &Path, program: &Program) {
    let Some(local_file) = Host::local(name, workspace) else { return };
    let Ok(local) = Program::read(&local_file) else { return };
    if local.digest() != program.digest() {
        let path = Path::new(".").join(local_file);
        let text = format!(
            "this is your own `{name}`; for the workspace's, name its path, {}",
            path.display()
        );
        eprint_labelled("note", &text);
    }
}

/// Running a project does not build it, so an edit that has no effect yet is pointed out.
pub fn warn_if_stale(project: &Path, program: &Program) {
    let Some(built) = modified(&built_file(project, program)) else { return };
    let files = ignore::WalkBuilder::new(project).require_git(false).build();
    for file in files.flatten().take(MOST_FILES_SEARCHED) {
        let path = file.path();
        if is_source(path) && modified(path) > Some(built) {
            let text = format!("{} has changed since the last `subharness build`", path.display());
            eprint_labelled("note", &text);
            return;
        }
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().ok()?.modified().ok()
}

fn is_source(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    matches!(extension.to_str(), Some("rs" | "py" | "js"))
}
