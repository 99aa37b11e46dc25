//! The commands.

use super::examples;
use super::flags::{
    Adopt, Approve, Attach, Conformance, EvidenceFlags, Flow, Mcp, Mend, Receipt, Review, Run,
    TaskFlags, Test, Verify, Worker,
};
use super::groups::{ProgramFlags, Task, Workspace};
use clap::{Parser, Subcommand};
use std::path::PathBuf;
use subharness::Language;

/// Runs scripts that nobody has audited, in a sandbox that allows only what you approved.
#[derive(Parser)]
#[command(name = "subharness", version, arg_required_else_help = true)]
#[command(after_help = examples::OVERVIEW)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print one JSON object, whatever the ending
    #[arg(long, global = true, display_order = 900)]
    pub json: bool,
}

// `defer` builds only the chosen command's flags. Building all would take a tenth of a short run.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run a script or a component, with only what you allow
    #[command(after_help = examples::RUN)]
    Run(Run),
    /// Run programs in order, and pass one's output to the next
    #[command(after_help = examples::FLOW)]
    Flow(Flow),
    /// Serve the approved programs to an MCP client over stdio
    #[command(after_help = examples::MCP)]
    Mcp(Mcp),
    /// Show a program's card, imports and digest, running nothing
    Inspect {
        #[command(flatten)]
        program: ProgramFlags,
        /// Also show a script's source
        #[arg(long)]
        source: bool,
    },
    /// Say what this machine can confine, and which toolchains and model are set up
    Doctor {
        /// Also ask the model for one real tool call, and say what happened
        #[arg(long)]
        model: bool,
    },
    /// Find out what a script needs, ask you about each thing, and write that into it
    Adopt(Adopt),
    /// Download a script's packages, and lock them by hash
    Lock {
        #[command(flatten)]
        program: ProgramFlags,
        /// Take the versions that the index has now, in place of those locked before
        #[arg(long)]
        upgrade: bool,
    },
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
    #[command(after_help = examples::TEST)]
    Test(Test),
    /// Get a language's script runtime ready, so that its first script need not wait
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
    Digest(Workspace),
    /// Have the model restate a SQL query, then judge whether that answers a question
    Review(Review),
    /// Keep a program under its name, as a new version
    Save {
        #[command(flatten)]
        program: ProgramFlags,
        /// What it is for, or what changed
        #[arg(long, value_name = "TEXT")]
        why: String,
        /// Save it as a proposal, which nothing runs under its name until a person approves it
        #[arg(long)]
        propose: bool,
    },
    /// List the saved programs, with their approvals and track records
    List,
    /// Read what a program may do, and approve that for later runs
    Approve(Approve),
    /// Withdraw a program's approvals
    Revoke(ProgramFlags),
    /// Set aside a version that waits for approval
    Reject {
        /// NAME@N, or a saved program's name for its newest such version
        program: String,
    },
    /// Go back to the version that was approved before the one in use
    Rollback {
        /// The saved program's name
        name: String,
    },
    /// Repair a saved script that stopped, and propose that if nothing known breaks
    #[command(after_help = examples::MEND)]
    Mend(Mend),
    /// List, correct or drop the runs that a saved script has kept for `mend`
    Evidence(EvidenceFlags),
    /// Show what widened since the version that was last approved, or between two programs
    Diff {
        #[command(flatten)]
        program: ProgramFlags,
        /// A later program to compare it with
        later: Option<String>,
    },
    /// Remove a saved program, with its versions, approvals, notes and evidence
    Remove {
        /// The saved program's name
        name: String,
    },
    /// Check a job and store it as a task, for `attach` to execute
    Spawn(Run),
    /// Execute a spawned task, or finish one whose executor died
    Attach(Attach),
    /// End a task, in whichever process is executing it
    Cancel(Task),
    /// List the newest runs, each of which is stored as a task
    Tasks(TaskFlags),
    /// Show what a task did, and the narrowest whitelist that would have served it
    Show {
        #[command(flatten)]
        task: Task,
        /// Show every step of a long journal
        #[arg(long)]
        all: bool,
        /// Show what it changed in the files, or would
        #[arg(long, conflicts_with = "all")]
        diff: bool,
    },
    /// Run a task again from its journal, with no effect and no model call
    Replay {
        #[command(flatten)]
        task: Task,
        /// Another version, to see where the two part ways
        #[arg(long)]
        program: Option<String>,
    },
    /// Make the changes that a preview showed, or that a conflict held back
    Apply {
        #[command(flatten)]
        task: Task,
        /// Replace files that something else has changed since, and keep a copy of each
        #[arg(long)]
        force: bool,
    },
    /// Put back the files that a run changed
    Undo {
        #[command(flatten)]
        task: Task,
        /// Replace files that something else has changed since, and keep a copy of each
        #[arg(long)]
        force: bool,
    },
    /// Publish a program to an OCI registry
    #[command(after_help = examples::SHARING)]
    Push {
        #[command(flatten)]
        program: ProgramFlags,
        /// Such as registry.example.com/team/job:1.0
        #[arg(value_name = "REF")]
        reference: String,
        /// Sign it with this machine's key, which `receipt key` prints
        #[arg(long)]
        sign: bool,
    },
    /// Save a program from an OCI registry. It then waits for your approval
    #[command(after_help = examples::SHARING)]
    Pull {
        /// A reference with a tag or a digest
        #[arg(value_name = "REF")]
        reference: String,
        /// Write it to this file, and save nothing
        #[arg(short, long, value_name = "OUT")]
        output: Option<PathBuf>,
    },
    /// Run the work of a Temporal task queue, inside your own ceiling
    #[command(after_help = examples::WORKER)]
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
