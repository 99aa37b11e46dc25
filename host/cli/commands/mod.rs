//! One function for each command.

mod authoring;
mod cases;
mod conformance;
mod flow;
mod inspect;
mod jobs;
#[cfg_attr(not(feature = "worker"), path = "no_remote.rs")]
mod remote;
mod run;
mod saved;
mod sharing;
mod tasks;
mod verdicts;

use crate::cli::arguments::{Command, Receipt};
use crate::cli::console::{Console, Exit};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use subharness::{Error, Host, Leniency, Result};

pub use verdicts::verification_report;

/// What every command works with.
struct Context {
    host: Host,
    console: Console,
}

pub async fn dispatch(command: Command, console: Console) -> Result<Exit> {
    let context = Context { host: Host::from_env()?, console };
    let exit = context.perform(command).await;
    crate::cli::progress::clear();
    // The process is about to exit, which frees compiled code faster.
    std::mem::forget(context);
    exit
}

impl Context {
    async fn perform(&self, command: Command) -> Result<Exit> {
        match command {
            Command::Run(run) => self.run(&run).await,
            Command::Flow(flow) => self.flow(&flow).await,
            Command::Mcp(mcp) => self.serve(&mcp).await,
            Command::New { name, lang } => self.new_project(&name, lang),
            Command::Build { project, output } => self.build(&project, output).await,
            Command::Test(test) => self.test(&test).await,
            Command::Setup { lang } => self.set_up(lang).await,
            Command::Wit { folder } => self.wit(folder.as_deref()),
            Command::Completions { shell } => Ok(authoring::completions(shell)),
            Command::Man { folder } => authoring::man(folder.as_deref()),
            Command::Spawn(run) => self.spawn(&run).await,
            Command::Attach { task, in_flight, proof, approve } => {
                self.attach(&task.task, in_flight, &proof, approve).await
            }
            Command::Inspect { named, source } => self.inspect(&named, source).await,
            Command::Doctor => Ok(self.doctor().await),
            Command::Pack { component, manifest, output } => {
                self.pack(&component, &manifest, &output).await
            }
            Command::Verify(verify) => self.verify(&verify).await,
            Command::Receipt(Receipt::Key) => self.print_key(),
            Command::Receipt(Receipt::Check {
                file,
                folder,
                key,
                allow_test_changes,
                allow_unconfined,
            }) => {
                let mut leniency = Leniency::default();
                (leniency.changed_tests, leniency.unconfined) =
                    (allow_test_changes, allow_unconfined);
                self.check_statement(&file, folder.path(), key.as_deref(), leniency)
            }
            Command::Digest(folder) => self.digest(folder.path()),
            Command::Review(review) => self.review(&review).await,
            Command::Save { named, why } => self.save(&named, &why).await,
            Command::List => self.list(),
            Command::Push { named, reference, sign } => self.push(&named, &reference, sign).await,
            Command::Pull { reference, output } => self.pull(&reference, output.as_deref()).await,
            Command::Worker(worker) => self.work(&worker).await,
            Command::Answer { id, answer } => self.answer(&id, answer).await,
            Command::Conformance(given) => self.conformance(given).await,
            Command::Attempt { .. } => unreachable!("it is made before the runtime starts"),
            Command::Approve(approve) => self.approve(&approve).await,
            Command::Revoke(named) => self.revoke(&named).await,
            Command::Diff { named, later } => self.diff(&named, later.as_deref()).await,
            Command::Remove { name } => self.remove(&name),
            Command::Cancel(task) => self.cancel(&task.task).await,
            Command::Tasks { all } => self.tasks(all),
            Command::Show { task, all } => self.show(&task.task, all),
            Command::Replay { task, program } => self.replay(&task.task, program.as_deref()).await,
            Command::Undo { task, force } => self.undo(&task.task, force),
        }
    }
}

/// Writes a file that the operator named, whole or not at all. A link there is replaced and not
/// followed, since a guest may have made it.
fn write_file(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        if path.starts_with("/dev") {
            return std::fs::write(path, bytes);
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
        let mut file = tempfile::Builder::new()
            .permissions(PermissionsExt::from_mode(0o666))
            .tempfile_in(folder.unwrap_or(Path::new(".")))?;
        file.as_file_mut().write_all(bytes)?;
        file.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().map_err(Error::io("write", path))
}
