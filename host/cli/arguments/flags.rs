//! The flags of each command that has more than a few.

use super::groups::{
    Destination, InputFlags, LimitFlags, Permissions, ProgramFlags, ScriptFlags, Task, TestFlags,
    VerdictFlags, Workspace,
};
use clap::{Args, Subcommand, ValueEnum};
use std::path::PathBuf;
use std::time::Duration;
use subharness::{Entry, InFlight, Mode, Requirement, TaskState};

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub program: ProgramFlags,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub permissions: Permissions,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

#[derive(Args)]
pub struct Adopt {
    /// The script's file
    pub script: String,
    #[command(flatten)]
    pub options: ScriptFlags,
    #[command(flatten)]
    pub input: InputFlags,
    #[command(flatten)]
    pub workspace: Workspace,
    /// Allow what this entry covers without being asked
    #[arg(long, value_name = "ENTRY")]
    pub allow: Vec<Entry>,
    /// Agree to download the packages that it declares, and to set up its runtime
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct Flow {
    /// A JSON file of steps, or - for stdin
    pub file: PathBuf,
    /// Answer with the last reply alone
    #[arg(long)]
    pub last: bool,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub workspace: Workspace,
    #[command(flatten)]
    pub permissions: Permissions,
    #[command(flatten)]
    pub verdict: VerdictFlags,
}

#[derive(Args)]
#[command(mut_arg("allow", |allow| {
    allow.help("Let an agent's own scripts use this whitelist entry")
}))]
#[command(mut_arg("yes", |yes| yes.hide(true)))]
pub struct Mcp {
    /// Let an agent's scripts download this package, in any version
    #[arg(long, value_name = "NAME")]
    pub with: Vec<Requirement>,
    #[command(flatten)]
    pub workspace: Workspace,
    #[command(flatten)]
    pub permissions: Permissions,
}

#[derive(Args)]
pub struct Test {
    /// A project's folder, a file, or a saved program
    #[arg(default_value = ".")]
    pub program: String,
    /// The folder of cases [default: cases in a project, or NAME.cases beside a file]
    #[arg(long, value_name = "DIR")]
    pub cases: Option<PathBuf>,
    /// Save this task as a case, and run nothing
    #[arg(long, value_name = "TASK")]
    pub save: Option<String>,
    /// With --save: expect the program to finish by itself, however the task ended
    #[arg(long, requires = "save")]
    pub expect_done: bool,
    /// With --save: expect it to finish by itself with this output: JSON, or @FILE
    #[arg(long, requires = "save", value_name = "JSON", allow_hyphen_values = true)]
    pub expect: Option<String>,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub tests: TestFlags,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub workspace: Workspace,
    /// Hold the tests to those of this git commit
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// For an agent's stop hook: with no pass, give a short reason on stderr and exit with 2
    #[arg(long)]
    pub hook: bool,
    /// Write the signed statement of a pass to this file
    #[arg(long, value_name = "FILE")]
    pub statement: Option<PathBuf>,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub tests: TestFlags,
}

#[derive(Subcommand)]
pub enum Receipt {
    /// Check a statement offline, and that it describes the workspace or the repaired program
    Check(ReceiptCheck),
    /// Print this machine's public key
    Key,
}

#[derive(Args)]
pub struct ReceiptCheck {
    /// The statement
    pub file: PathBuf,
    #[command(flatten)]
    pub workspace: Workspace,
    /// The signer's public key [default: this machine's]
    #[arg(long, value_name = "FILE")]
    pub key: Option<PathBuf>,
    /// Accept a pass for which tests changed
    #[arg(long)]
    pub allow_test_changes: bool,
    /// Accept a pass from tests that ran unconfined, or with the network open
    #[arg(long)]
    pub allow_unconfined: bool,
    /// Accept only a pass, and not the statement of a repair
    #[arg(long)]
    pub require_pass: bool,
    /// For a repair, the program that it must be about [default: a version saved here]
    #[arg(long, conflicts_with = "require_pass")]
    pub program: Option<String>,
}

#[derive(Args)]
pub struct Review {
    /// What was asked
    #[arg(long)]
    pub question: String,
    /// The statement that should answer it
    #[arg(long, allow_hyphen_values = true)]
    pub sql: String,
    /// A SQLite file, which is only read
    #[arg(long, value_name = "FILE")]
    pub db: PathBuf,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct Approve {
    #[command(flatten)]
    pub program: ProgramFlags,
    /// Approve it without being asked
    #[arg(short, long)]
    pub yes: bool,
    /// The mode for runs that give none: always, prompt or never [default: that of the version in use]
    #[arg(long)]
    pub mode: Option<Mode>,
    /// Approve it for every workspace, and not only this one
    #[arg(long)]
    pub anywhere: bool,
    /// Also accept later saved versions that stay inside this ceiling
    #[arg(long)]
    pub later_versions: bool,
}

#[derive(Args)]
pub struct Mend {
    /// A saved script's name
    pub program: String,
    /// Judge this script, and ask no model
    #[arg(long, value_name = "FILE")]
    pub candidate: Option<PathBuf>,
    /// Write the signed statement of an accepted repair to this file
    #[arg(long, value_name = "FILE")]
    pub statement: Option<PathBuf>,
    /// `model` lets the model see the cases of a program that has no long way
    #[arg(long, value_name = "ENTRY")]
    pub allow: Vec<Entry>,
    /// Agree to that too. It approves no repair
    #[arg(short, long)]
    pub yes: bool,
    #[command(flatten)]
    pub workspace: Workspace,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args)]
pub struct EvidenceFlags {
    /// The saved script's name
    pub name: String,
    /// Show this case: its id, either end of that, or `last`
    #[arg(long, group = "action")]
    pub case: Option<String>,
    /// With --case: the output to expect of it, as JSON or @FILE
    #[arg(long, requires = "case", value_name = "JSON", allow_hyphen_values = true)]
    pub expect: Option<String>,
    /// Drop this case
    #[arg(long, group = "action", value_name = "CASE")]
    pub drop: Option<String>,
    /// Drop every case
    #[arg(long, group = "action")]
    pub clear: bool,
    /// Keep no further run of this program
    #[arg(long, group = "action")]
    pub off: bool,
    /// Keep its runs again
    #[arg(long, group = "action")]
    pub on: bool,
}

#[derive(Args)]
pub struct TaskFlags {
    /// List every task, and not only the newest 20
    #[arg(long)]
    pub all: bool,
    /// Only this program's
    #[arg(long, value_name = "NAME")]
    pub program: Option<String>,
    /// Only those that took the long way
    #[arg(long)]
    pub fell_back: bool,
    /// Only those that are running, finishing, done, incomplete or needs_your_look
    #[arg(long, value_parser = task_state)]
    pub state: Option<TaskState>,
    /// Only those of this last while, such as 12h or 1d
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub since: Option<Duration>,
}

fn task_state(text: &str) -> Result<TaskState, &'static str> {
    match text.trim().to_lowercase().replace([' ', '-'], "_").as_str() {
        "running" => Ok(TaskState::Running),
        "finishing" => Ok(TaskState::Finishing),
        "done" => Ok(TaskState::Done),
        "incomplete" => Ok(TaskState::Incomplete),
        "needs_your_look" | "needs_look" => Ok(TaskState::NeedsYourLook),
        _ => Err("the states are running, finishing, done, incomplete and needs_your_look"),
    }
}

#[derive(Args)]
pub struct Attach {
    #[command(flatten)]
    pub task: Task,
    /// What to do about a call that a crash caught under way [default: ask]
    #[arg(long, value_name = "CHOICE")]
    pub in_flight: Option<InFlightChoice>,
    #[command(flatten)]
    pub verdict: VerdictFlags,
    /// Taken only to explain why it is refused
    #[arg(long, hide = true)]
    pub approve: Option<Mode>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum InFlightChoice {
    /// Make it again
    Repeat,
    /// Tell the program that it failed, with unknown effect
    Skip,
}

impl From<InFlightChoice> for InFlight {
    fn from(choice: InFlightChoice) -> Self {
        match choice {
            InFlightChoice::Repeat => Self::Repeat,
            InFlightChoice::Skip => Self::Skip,
        }
    }
}

#[derive(Args)]
#[command(mut_arg("allow", |allow| allow.help("Let programs use this whitelist entry here")))]
#[command(mut_arg("approve", |approve| approve.help("The loosest mode that any run gets here")))]
#[command(mut_arg("yes", |yes| yes.hide(true).conflicts_with("queue")))]
#[command(mut_arg("no_record", |flag| flag.hide(true).conflicts_with("queue")))]
#[command(mut_arg("atomic", |flag| flag.hide(true).conflicts_with("queue")))]
#[command(mut_arg("preview", |flag| flag.hide(true).conflicts_with("queue")))]
pub struct Worker {
    /// The task queue
    pub queue: String,
    /// How many runs to take at once
    #[arg(long, value_name = "N", default_value = "16")]
    pub slots: std::num::NonZeroU16,
    #[command(flatten)]
    pub workspace: Workspace,
    #[command(flatten)]
    pub permissions: Permissions,
}

#[derive(Args)]
pub struct Conformance {
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Run only this area, requirement or case, such as F, F1 or F1.sibling-folder
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
    /// Check another host, through this adapter
    #[arg(long, value_name = "COMMAND")]
    pub adapter: Option<String>,
}
