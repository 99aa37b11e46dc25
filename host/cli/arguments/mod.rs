//! What can be typed. clap prints the doc comments in these files as `--help` and the man pages.

mod command;
mod examples;
mod flags;
mod groups;
mod overview;

pub use command::{Arguments, Command};
pub use flags::{
    Adopt, Approve, Attach, Conformance, EvidenceFlags, Flow, Mcp, Mend, Receipt, ReceiptCheck,
    Review, Run, TaskFlags, Test, Verify, Worker,
};
pub use groups::{
    Destination, InputFlags, LimitFlags, Permissions, ProgramFlags, TestFlags, VerdictFlags,
    Workspace,
};
pub use overview::command_with_overview;
