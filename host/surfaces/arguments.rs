//! The command line.

use clap::{Args, Parser, Subcommand, ValueEnum};
use std::path::PathBuf;
use subharness::{Entry, InFlight, Language, Limit, Mode};

const EXAMPLES: &str = "\
Examples:
  subharness run todo --yes                  report the TODO and FIXME notes here
  subharness inspect job.py                  read a program's card; nothing runs
  subharness run job.py --allow read:docs    run it with that one folder
  subharness new job --lang rust             start a project
  subharness mcp --dir .                     serve the approved programs to an agent
  subharness verify --statement pass.json    run the tests confined, and sign a pass

Exit status: 0 done, 1 error, 2 incomplete, 3 a limit stopped it, 4 it needed an answer,
5 no pass, 130 cancelled";

const RUN_EXAMPLES: &str = "\
Examples:
  subharness run todo --dir ~/src/project --yes
  subharness run changelog --input '{\"version\": \"1.2\"}' --approve always --json
  subharness run tool.wasm --allow read:docs --allow web:example.com -- --verbose";

const FLOW_EXAMPLES: &str = r#"Example:
  echo '[{"subject": "todo", "input": {}, "keep": false},
         {"subject": "triage", "input": {"notes": {"$prev": "/notes"}}}]' | subharness flow -"#;

const TEST_EXAMPLES: &str = "\
Examples:
  subharness test                                  run the cases in ./cases
  subharness test job.py                           run the cases in job.cases
  subharness test job.py --save last --expect-done keep a closer look as a case to make pass";

const MCP_EXAMPLES: &str = "\
Examples:
  subharness mcp --dir ~/src/project
  subharness mcp --dir . --allow read --allow write:out   also run an agent's scripts, inside that";

/// Runs small programs that nobody has audited, under a ceiling that you approve once.
#[derive(Parser)]
#[command(name = "subharness", version, after_help = EXAMPLES, arg_required_else_help = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object, whatever the ending
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run a program
    #[command(after_help = RUN_EXAMPLES)]
    Run(Run),
    /// Run programs in order, each taking parts of the reply before it
    #[command(after_help = FLOW_EXAMPLES)]
    Flow(Flow),
    /// Serve the approved programs to an MCP client over stdio
    #[command(after_help = MCP_EXAMPLES)]
    Mcp(Mcp),
    /// Show a program's card, imports and digest, running nothing
    Inspect(Named),
    /// Say what this machine can confine, and which toolchains and model are set up
    Doctor,
    /// Start a project that builds as it is
    New {
        /// The folder to make, whose name the program gets
        name: PathBuf,
        /// rust, python or js
        #[arg(long, value_name = "LANG")]
        lang: Language,
    },
    /// Compile a project into one file, with its manifest inside
    Build {
        /// The project's folder
        #[arg(default_value = ".")]
        project: PathBuf,
        /// Where to write the program [default: NAME.wasm in the project]
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
    },
    /// Run a program's saved cases, or save a task as one
    #[command(after_help = TEST_EXAMPLES)]
    Test(Test),
    /// Build the runtime that a language's scripts share, which happens once
    Setup {
        /// python or js; rust adds the Wasm target
        lang: Language,
    },
    /// Print the WIT that programs are written against, or write its files
    Wit {
        /// A folder to write the files in
        folder: Option<PathBuf>,
    },
    /// Put a manifest inside a component, so that the program is one file
    Pack {
        /// A WebAssembly component
        component: PathBuf,
        /// Its manifest
        #[arg(long, value_name = "FILE")]
        manifest: PathBuf,
        /// Where to write the program
        #[arg(short, long, value_name = "OUT")]
        output: PathBuf,
    },
    /// Run a workspace's tests confined, with no program, and give a verdict
    Verify(Verify),
    /// Check a signed statement, or print the key that signs them
    #[command(subcommand)]
    Receipt(Receipt),
    /// Print the digest that a statement would give a workspace now
    Digest(Folder),
    /// Have the model restate a SQL query, then judge whether that answers a question
    Review(Review),
    /// Keep a program under its name, as a new version
    Save {
        #[command(flatten)]
        named: Named,
        /// What it is for, or what changed
        #[arg(long, value_name = "TEXT")]
        why: String,
    },
    /// List the saved programs, with their approvals and track records
    List,
    /// Approve a program's card for later runs
    Approve(Approve),
    /// Withdraw a program's approvals
    Revoke(Named),
    /// Show what widened since the version that was last approved, or between two programs
    Diff {
        #[command(flatten)]
        named: Named,
        /// A later program to compare it with
        later: Option<String>,
    },
    /// Remove a saved program, with its versions, approvals and notes
    Remove {
        /// The saved program's name
        name: String,
    },
    /// Check a job and store it as a task, for `attach` to execute
    Spawn(Run),
    /// Execute a spawned task, or finish one whose executor died
    Attach {
        #[command(flatten)]
        task: Task,
        /// What to do about a call that a crash caught under way [default: ask]
        #[arg(long, value_name = "CHOICE")]
        in_flight: Option<Repeat>,
        #[command(flatten)]
        proof: Proof,
        /// Taken only to explain why it is refused
        #[arg(long, hide = true)]
        approve: Option<Mode>,
    },
    /// End a task, in whichever process is executing it
    Cancel(Task),
    /// List the newest tasks
    Tasks {
        /// List every task, and not only the newest 20
        #[arg(long)]
        all: bool,
    },
    /// Show what a task did, and the narrowest whitelist that would have served it
    Show {
        #[command(flatten)]
        task: Task,
        /// Show every step of a long journal
        #[arg(long)]
        all: bool,
    },
    /// Run a task again from its journal, with no effect and no model call
    Replay {
        #[command(flatten)]
        task: Task,
        /// Another version, to see where the two part ways
        #[arg(long)]
        program: Option<String>,
    },
    /// Put back the files that a task changed
    Undo {
        #[command(flatten)]
        task: Task,
        /// Overwrite files that something else has changed since
        #[arg(long)]
        force: bool,
    },
    /// Publish a program to an OCI registry
    Push {
        #[command(flatten)]
        named: Named,
        /// Such as registry.example.com/team/job:1.0
        #[arg(value_name = "REF")]
        reference: String,
        /// Sign it with this machine's key, which `receipt key` prints
        #[arg(long)]
        sign: bool,
    },
    /// Save a program from an OCI registry. It then waits for your approval
    Pull {
        /// A reference with a tag or a digest
        #[arg(value_name = "REF")]
        reference: String,
        /// Write it to this file, and save nothing
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
    },
    /// Run the work of a Temporal task queue, inside your own ceiling
    Worker(Worker),
    /// Answer the question that a remote task is waiting on
    Answer {
        /// The question's id, or its task's
        id: String,
        /// yes, always or no; or the text for a program's own question [default: ask]
        answer: Option<String>,
    },
    /// Prove on this machine that the sandbox holds, or check another host
    Conformance(Conformance),
    /// One system call of the conformance suite
    #[command(hide = true)]
    Attempt { words: Vec<String> },
    /// Print a shell's completions
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the man page, or write one for each command
    Man {
        /// A folder to write the pages in
        folder: Option<PathBuf>,
    },
}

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
