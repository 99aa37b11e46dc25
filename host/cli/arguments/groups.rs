//! The groups of flags that several commands share.

use clap::Args;
use std::path::PathBuf;
use subharness::{Entry, Limit, Mode, Requirement};

#[derive(Args)]
pub struct Workspace {
    /// The workspace [default: the current folder]
    #[arg(long, value_name = "DIR")]
    pub dir: Option<PathBuf>,
}

#[derive(Args)]
pub struct ProgramFlags {
    /// A script or component, a project folder, a built-in (todo), or a saved NAME or NAME@N
    pub program: String,
    /// A manifest to use in place of the program's own
    #[arg(long, value_name = "FILE")]
    pub manifest: Option<PathBuf>,
    /// Call this exported WIT function, with the input's keys as its parameters
    #[arg(long, value_name = "NAME")]
    pub invoke: Option<String>,
    #[command(flatten)]
    pub script: ScriptFlags,
    #[command(flatten)]
    pub workspace: Workspace,
}

#[derive(Args)]
pub struct ScriptFlags {
    /// Give a script this package, such as pyyaml or 'rich>=13', and agree to download it
    #[arg(long, value_name = "SPEC")]
    pub with: Vec<Requirement>,
    /// Run a script as a main program, even if it has a function `run`
    #[arg(long)]
    pub main: bool,
    /// Run a script on this machine's own Python or Node, confined. It needs the entry bash
    #[arg(long)]
    pub native: bool,
}

#[derive(Args)]
pub struct InputFlags {
    /// The input: JSON, @FILE, or - for stdin [default: {}]
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    pub input: Option<String>,
    /// A file, or -, whose bytes are the stdin of a script or a WASI command [default: the input]
    #[arg(long, value_name = "FILE")]
    pub stdin: Option<PathBuf>,
    /// Arguments for a script or a WASI command
    #[arg(last = true, value_name = "ARGS", help_heading = None)]
    pub arguments: Vec<String>,
}

#[derive(Args)]
pub struct Task {
    /// A task's id, its start or end, or `last`
    pub task: String,
}

#[derive(Args)]
pub struct Destination {
    /// Send the work to the workers of this Temporal task queue, which have their own workspace
    #[arg(long, value_name = "QUEUE", conflicts_with_all = [
        "dir", "no_record", "unconfined", "allow_test_changes", "test_command", "tests_network",
        "build_dir", "atomic", "preview",
    ])]
    pub remote: Option<String>,
}

// What the operator allows one run. clap would print a doc comment here as its command's summary.
#[derive(Args)]
pub struct Permissions {
    /// Approve this whitelist entry for one run; with no manifest, these are the whitelist
    #[arg(long, value_name = "ENTRY")]
    pub allow: Vec<Entry>,
    /// Approve the card for one run, and agree to any download that it needs
    #[arg(short, long)]
    pub yes: bool,
    /// What happens to calls that change things: always, prompt or never
    #[arg(long, value_name = "MODE")]
    pub approve: Option<Mode>,
    /// Land all of the run's file changes when it ends done, or none
    #[arg(long)]
    pub atomic: bool,
    /// Run on a draft and show its changes, which `apply` can then land
    #[arg(long, visible_alias = "dry-run")]
    pub preview: bool,
    /// End the run where it would take the long way
    #[arg(long)]
    pub no_long_way: bool,
    /// Keep no task: the run cannot be shown, recovered or undone later
    #[arg(long)]
    pub no_record: bool,
    #[command(flatten)]
    pub limits: LimitFlags,
    #[command(flatten)]
    pub tests: TestFlags,
}

#[derive(Args)]
#[command(next_help_heading = "Limits (they never raise a manifest's)")]
pub struct LimitFlags {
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
pub struct TestFlags {
    /// Run shell commands and tests even on a machine that cannot confine them
    #[arg(long)]
    pub unconfined: bool,
    /// Let a pass stand although tests changed; its statement lists them
    #[arg(long)]
    pub allow_test_changes: bool,
    /// Run the tests with this command; for a runner that the host does not know, write JUnit to $JUNIT
    #[arg(long, value_name = "COMMAND")]
    pub test_command: Option<String>,
    /// At the basic level of confinement, open the network so that tests can use loopback
    #[arg(long)]
    pub tests_network: bool,
    /// Build the tests in this folder and keep it, in place of building the workspace anew
    #[arg(long, value_name = "DIR")]
    pub build_dir: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Verdicts")]
pub struct VerdictFlags {
    /// Exit with 5 unless the run ends with a pass
    #[arg(long)]
    pub require_pass: bool,
    /// Write the signed statement of a pass to this file
    #[arg(long, value_name = "FILE")]
    pub statement: Option<PathBuf>,
}
