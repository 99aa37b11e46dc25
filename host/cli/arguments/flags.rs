//! The flags of each command.

use clap::{Args, Subcommand, ValueEnum};
use std::path::PathBuf;
use subharness::{Entry, InFlight, Limit, Mode};

#[derive(Args)]
pub struct Folder {
    /// The workspace [default: the current folder]
    #[arg(long, value_name = "DIR")]
    pub dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct Named {
    /// A script or component, a project folder, a built-in (todo), or a saved NAME or NAME@N
    pub program: String,
    /// A manifest to use in place of the program's own
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Call this exported WIT function, with the input's keys as its parameters
    #[arg(long, value_name = "NAME")]
    pub invoke: Option<String>,
    #[command(flatten)]
    pub folder: Folder,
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
    pub folder: Folder,
    #[command(flatten)]
    pub leave: Leave,
    #[command(flatten)]
    pub proof: Proof,
}

#[derive(Args)]
#[command(mut_arg("allow", |allow| allow.help("Let an agent's own scripts use this whitelist entry")))]
#[command(mut_arg("yes", |yes| yes.hide(true)))]
pub struct Mcp {
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub leave: Leave,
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
    #[command(flatten)]
    pub caps: Caps,
    #[command(flatten)]
    pub testing: Testing,
}

#[derive(Args)]
#[command(mut_arg("allow", |allow| allow.help("Let programs use this whitelist entry here")))]
#[command(mut_arg("approve", |approve| approve.help("The loosest mode that any run gets here")))]
#[command(mut_arg("yes", |yes| yes.hide(true).conflicts_with("queue")))]
#[command(mut_arg("no_record", |flag| flag.hide(true).conflicts_with("queue")))]
pub struct Worker {
    /// The task queue
    pub queue: String,
    /// How many runs to take at once
    #[arg(long, value_name = "N", default_value = "16")]
    pub slots: std::num::NonZeroU16,
    #[command(flatten)]
    pub folder: Folder,
    #[command(flatten)]
    pub leave: Leave,
}

#[derive(Args)]
pub struct Destination {
    /// Send the work to the workers of this Temporal task queue, which have their own workspace
    #[arg(long, value_name = "QUEUE", conflicts_with_all = [
        "dir", "no_record", "unconfined", "allow_test_changes", "test_command", "tests_network", "build_dir",
    ])]
    pub remote: Option<String>,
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

#[derive(Args)]
pub struct Task {
    /// A task's id, its start or end, or `last`
    pub task: String,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    pub named: Named,
    /// The input: JSON, @FILE, or - for stdin [default: {}]
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    pub input: Option<String>,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub leave: Leave,
    #[command(flatten)]
    pub proof: Proof,
    /// Arguments for a WASI command
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    pub arguments: Vec<String>,
}

/// What the operator allows one run.
#[derive(Args)]
pub struct Leave {
    /// Approve this whitelist entry for one run; with no manifest, these are the whitelist
    #[arg(long, value_name = "ENTRY")]
    pub allow: Vec<Entry>,
    /// Approve the card for one run
    #[arg(short, long)]
    pub yes: bool,
    /// What happens to calls that change things: always, prompt or never
    #[arg(long, value_name = "MODE")]
    pub approve: Option<Mode>,
    /// End the run where it would take the long way
    #[arg(long)]
    pub no_long_way: bool,
    /// Keep no task: the run cannot be shown, recovered or undone later
    #[arg(long)]
    pub no_record: bool,
    #[command(flatten)]
    pub caps: Caps,
    #[command(flatten)]
    pub testing: Testing,
}

#[derive(Args)]
#[command(next_help_heading = "Limits (they only lower a manifest's)")]
pub struct Caps {
    /// The wall time, such as 30s or 5m
    #[arg(long, value_name = "TIME", value_parser = |text: &str| Limit::Time.parse(text))]
    pub timeout: Option<u64>,
    /// The memory, such as 256MiB
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| Limit::Memory.parse(text))]
    pub max_memory: Option<u64>,
    /// The model tokens, in and out
    #[arg(long, value_name = "N", value_parser = |text: &str| Limit::Tokens.parse(text))]
    pub max_tokens: Option<u64>,
    /// Any limit of the manifest, such as calls=1000
    #[arg(long, value_name = "NAME=AMOUNT", value_parser = named_limit)]
    pub limit: Vec<(Limit, u64)>,
}

fn named_limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, amount) = text.split_once('=').ok_or("write it like calls=1000")?;
    let limit: Limit = name.parse()?;
    Ok((limit, limit.parse(amount)?))
}

#[derive(Args)]
#[command(next_help_heading = "Native code and tests")]
pub struct Testing {
    /// Run shell commands and tests even on a machine that cannot confine them
    #[arg(long)]
    pub unconfined: bool,
    /// Let a pass stand although tests changed; its statement lists them
    #[arg(long)]
    pub allow_test_changes: bool,
    /// Run the tests with this command, which writes JUnit XML to $JUNIT
    #[arg(long, value_name = "COMMAND")]
    pub test_command: Option<String>,
    /// At the basic level of confinement, open the network so that tests can use loopback
    #[arg(long)]
    pub tests_network: bool,
    /// Build the tests in this folder and keep it, in place of building from nothing
    #[arg(long, value_name = "DIR")]
    pub build_dir: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Verdicts")]
pub struct Proof {
    /// Exit with 5 unless the run ends with a pass
    #[arg(long)]
    pub require_pass: bool,
    /// Write the signed statement of a pass to this file
    #[arg(long, value_name = "FILE")]
    pub statement: Option<PathBuf>,
}

#[derive(Args)]
pub struct Verify {
    #[command(flatten)]
    pub folder: Folder,
    /// Hold the tests to those of this git commit
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// Write the signed statement of a pass to this file
    #[arg(long, value_name = "FILE")]
    pub statement: Option<PathBuf>,
    #[command(flatten)]
    pub caps: Caps,
    #[command(flatten)]
    pub testing: Testing,
}

#[derive(Subcommand)]
pub enum Receipt {
    /// Check a statement offline, and that it still describes the workspace
    Check {
        /// The statement
        file: PathBuf,
        #[command(flatten)]
        folder: Folder,
        /// The signer's public key [default: this machine's]
        #[arg(long, value_name = "FILE")]
        key: Option<PathBuf>,
        /// Accept a pass for which tests changed
        #[arg(long)]
        allow_test_changes: bool,
        /// Accept a pass from tests that ran unconfined, or with the network open
        #[arg(long)]
        allow_unconfined: bool,
    },
    /// Print this machine's public key
    Key,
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
    pub caps: Caps,
}

#[derive(Args)]
pub struct Approve {
    #[command(flatten)]
    pub named: Named,
    /// Approve it without being asked
    #[arg(short, long)]
    pub yes: bool,
    /// The mode for runs that give none: always, prompt or never
    #[arg(long)]
    pub mode: Option<Mode>,
    /// Approve it for every workspace, and not only this one
    #[arg(long)]
    pub anywhere: bool,
    /// Also accept later saved versions that stay inside this ceiling
    #[arg(long)]
    pub later_versions: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Repeat {
    /// Make it again
    Repeat,
    /// Tell the program that it failed, with unknown effect
    Skip,
}

impl From<Repeat> for InFlight {
    fn from(choice: Repeat) -> Self {
        match choice {
            Repeat::Repeat => Self::Repeat,
            Repeat::Skip => Self::Skip,
        }
    }
}
