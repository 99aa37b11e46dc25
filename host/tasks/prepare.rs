//! Everything that can refuse a job, before anything is stored or any of the program runs.

use super::apply::finish_interrupted;
use super::consent;
use super::executor::Executor;
use super::job::Job;
use super::packages;
use super::services::Services;
use crate::capabilities::files::workspace::Workspace;
use crate::rules::admission::{self, Role};
use crate::rules::confinement::Confinement;
use crate::rules::early_limits::input_check_time;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::json::Input;
use crate::rules::landing::Landing;
use crate::rules::limits::Limit;
use crate::rules::mode::Mode;
use crate::rules::program::Program;
use crate::store::tasks::meta::{Meta, ScriptLocation};
use crate::system::checks::check_schema;
use crate::system::disk;
use crate::system::random::random_bytes;
use crate::wasm::admission::Admitted;
use std::sync::Arc;
use std::time::Duration;

pub struct Prepared {
    pub meta: Meta,
    pub admitted: Admitted,
}

/// The imports and the input are checked before anyone is asked, and nothing is compiled until they
/// agree.
pub async fn prepare(
    services: &Arc<Services>,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<Prepared> {
    let program = &packages::lock(services.home(), program, job, executor).await?;
    admission::check(program, Role::Program)?;
    check_input(services, program, &job.input, executor).await?;
    let meta = plan(services, program, job, executor).await?;
    meta.mode.check(&*executor.prompts)?;
    let admitted = services.admit(program, Role::Program, executor).await?;
    check_arguments(&admitted, &job.input)?;
    packages::compile_once(services, &admitted, job.unconfined, executor).await?;
    Ok(Prepared { meta, admitted })
}

/// Fixes the workspace, the consent, the mode and the limits.
pub async fn plan(
    services: &Services,
    program: &Program,
    job: &Job,
    executor: &Executor,
) -> Result<Meta> {
    finish_interrupted(services.home())?;
    let workspace = job.workspace_for(program)?;
    if let Some(root) = &workspace {
        Workspace::open(root, services.home())?;
    }
    let mut stays_in_a_draft = true;
    let reach = job.reach(program);
    if reach.runs_native_code() {
        let level = services.confinement_under(&reach, program.name(), job.unconfined).await?;
        if level == Confinement::None && job.is_preview {
            let message = "nothing keeps unconfined native code to a draft, so it has no preview";
            let help = "use Linux 6.2 or later, or run it on a copy of the workspace";
            return Err(Error::new(ErrorKind::Unconfined, message).with_help(help));
        }
        // At the basic level, a command can still set the mode or time of a real file.
        stays_in_a_draft = level == Confinement::Full;
    }
    let agreed = consent::seek(services, program, job, workspace.as_deref(), executor).await?;
    packages::fetch(services.home(), program, job, executor).await?;
    let mut script = ScriptLocation::default();
    if (program.is_main() || program.is_native())
        && let Ok(root) = job.workspace()
    {
        script = ScriptLocation::of(program, &root);
    }
    let mut landing = job.landing();
    if landing.is_direct() && program.manifest().atomic {
        landing = Landing::Atomic;
    }
    // Nothing that a preview is let do lasts, so there is nothing to ask about. Where something
    // might, a stored approval holds as it was given.
    let is_as_approved = !stays_in_a_draft && agreed.basis.can_be_revoked();
    let mut mode = agreed.mode;
    if job.is_preview && !is_as_approved && job.mode != Some(Mode::Never) {
        mode = Mode::Always;
    }
    Ok(Meta {
        program: program.name().to_owned(),
        digest: program.digest(),
        created: disk::now(),
        workspace,
        mode,
        landing,
        limits: program.ceiling().limits.lowered_by(&job.limits),
        long_way: !job.no_long_way,
        unconfined: job.unconfined,
        arguments: job.arguments.clone(),
        time_zone: services.settings.time_zone.clone(),
        script,
        stored_approval: agreed.basis.can_be_revoked(),
        seed: hex::encode(random_bytes::<32>()),
        listings_have_inodes: true,
        tests: job.tests.clone(),
        relations: job.relations.clone(),
    })
}

fn misfit(program: &Program, why: &str) -> Error {
    Error::invalid(format!("the input does not fit the schema of {}: {why}", program.name()))
        .with_help("`subharness inspect` shows the input that it takes")
}

/// This comes before any consent, so the manifest cannot give it longer than [`input_check_time`].
pub async fn check_input(
    services: &Services,
    program: &Program,
    input: &Input,
    executor: &Executor,
) -> Result<()> {
    if input.stdin().is_some() && !admission::has_stdin(program) {
        let message = format!("{} is called with its input, and has no stdin", program.name());
        return Err(Error::invalid(message).with_help("use --input, or run a script with --main"));
    }
    let Some(schema) = &program.manifest().input else { return Ok(()) };
    let size = input.text().len();
    let time =
        input_check_time(size, &executor.caps).min(program.ceiling().limits.get(Limit::Time));
    let checking = check_schema(&services.settings.subprocess, schema, input.value(), size);
    let Ok(checked) = tokio::time::timeout(Duration::from_millis(time), checking).await else {
        let message = format!(
            "checking the input against the schema of {} took its whole time limit of {}",
            program.name(),
            Limit::Time.show(time)
        );
        return Err(
            Error::invalid(message).with_help("give it a smaller input, or a simpler schema")
        );
    };
    checked.map_err(|why| misfit(program, &why))
}

/// An ordinary WIT function has types of its own, whatever the manifest says.
pub fn check_arguments(admitted: &Admitted, input: &Input) -> Result<()> {
    if let Some(function) = admitted.function()
        && let Err(why) = function.arguments(input.value())
    {
        return Err(misfit(admitted.program(), &format!("{why:#}")).with_source(why));
    }
    Ok(())
}
