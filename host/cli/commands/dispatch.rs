//! From a parsed command to its function.

use super::context::Context;
use super::{
    adopt, approvals, authoring, cases, changes, conformance, doctor, evidence, flow, inspect,
    manual, mend, packages, remote, review, run, saved, serve, sharing, show, tasks, verdicts,
    verify,
};
use crate::cli::arguments::{Command, Receipt};
use crate::cli::console::Console;
use crate::cli::exit::Exit;
use crate::cli::{packed_runtimes, progress};
use subharness::{Host, Result, Settings, Subprocess};

pub async fn dispatch(command: Command, console: Console, subprocess: Subprocess) -> Result<Exit> {
    let mut settings = Settings::from_env()?;
    settings.subprocess = subprocess;
    settings.packed_runtimes = packed_runtimes::ALL;
    // A command does one thing, and each server gives its calls threads of their own.
    settings.blocks_caller = true;
    let is_mcp = matches!(command, Command::Mcp(_));
    settings.makes_tasks_ahead = is_mcp;
    let context = Context { host: Host::new(settings), console };
    // The commands that need it to have worked try again, and then say why it did not.
    let _ = context.host.finish_interrupted();
    let exit = execute(&context, command).await;
    progress::clear();
    context.host.settings().subprocess.end_idle();
    // The process is about to exit, which frees compiled code faster than dropping the host would.
    if !is_mcp {
        std::mem::forget(context);
    }
    exit
}

async fn execute(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Run(flags) => run::run(context, &flags).await,
        Command::Spawn(flags) => run::spawn(context, &flags).await,
        Command::Attach(flags) => run::attach(context, &flags).await,
        Command::Flow(flags) => flow::flow(context, &flags).await,
        Command::Mcp(flags) => serve::mcp(context, &flags).await,
        Command::Worker(flags) => remote::worker(context, &flags).await,
        Command::Answer { id, answer } => remote::answer(context, &id, answer).await,

        Command::New { name, lang } => authoring::new(context, &name, lang),
        Command::Build { project, output } => authoring::build(context, &project, output).await,
        Command::Pack { component, manifest, output } => {
            authoring::pack(context, &component, &manifest, &output).await
        }
        Command::Adopt(flags) => adopt::adopt(context, &flags).await,
        Command::Lock { program, upgrade } => packages::lock(context, &program, upgrade).await,
        Command::Setup { lang } => authoring::set_up(context, lang).await,
        Command::Wit { folder } => authoring::wit(context, folder.as_deref()),
        Command::Test(flags) => cases::test(context, &flags).await,

        Command::Inspect { program, source } => inspect::inspect(context, &program, source).await,
        Command::Approve(flags) => approvals::approve(context, &flags).await,
        Command::Revoke(program) => approvals::revoke(context, &program).await,
        Command::Reject { program } => approvals::reject(context, &program),
        Command::Rollback { name } => approvals::roll_back(context, &name),
        Command::Mend(flags) => mend::mend(context, &flags).await,
        Command::Evidence(flags) => evidence::evidence(context, &flags),
        Command::Save { program, why, propose } => {
            saved::save(context, &program, &why, propose).await
        }
        Command::List => saved::list(context),
        Command::Diff { program, later } => saved::diff(context, &program, later.as_deref()).await,
        Command::Remove { name } => saved::remove(context, &name),
        Command::Push { program, reference, sign } => {
            sharing::push(context, &program, &reference, sign).await
        }
        Command::Pull { reference, output } => {
            sharing::pull(context, &reference, output.as_deref()).await
        }

        Command::Tasks(flags) => tasks::list(context, &flags),
        Command::Show { task, diff: true, .. } => changes::diff(context, &task.task),
        Command::Show { task, all, .. } => show::show(context, &task.task, all),
        Command::Cancel(task) => tasks::cancel(context, &task.task).await,
        Command::Replay { task, program } => {
            tasks::replay(context, &task.task, program.as_deref()).await
        }
        Command::Apply { task, force } => changes::apply(context, &task.task, force),
        Command::Undo { task, force } => changes::undo(context, &task.task, force),

        Command::Verify(flags) => verify::verify(context, &flags).await,
        Command::Receipt(Receipt::Check(flags)) => verdicts::check_receipt(context, &flags),
        Command::Receipt(Receipt::Key) => verdicts::print_key(context),
        Command::Digest(workspace) => verdicts::digest(context, workspace.path()),
        Command::Review(flags) => review::review(context, &flags).await,

        Command::Doctor { model } => Ok(doctor::doctor(context, model).await),
        Command::Conformance(flags) => conformance::conformance(context, flags).await,
        Command::Attempt { .. } => unreachable!("it is made before the runtime starts"),
        Command::Completions { shell } => Ok(manual::completions(shell)),
        Command::Man { folder } => manual::man(folder.as_deref()),
    }
}
