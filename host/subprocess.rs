//! Each kind of work that a subprocess does, and how a program becomes one.

use crate::capabilities::files::FindLines;
use crate::capabilities::sql::Query;
use crate::system::checks::{CheckSchema, MatchPattern};
use crate::system::subprocess::{FLAG, Request, Subprocess, Work, serve};
use crate::wasm::compile::Compile;
use tokio_util::sync::CancellationToken;

impl Subprocess {
    /// Processes of the program that calls this. Call it first in `main`: in such a process it
    /// serves the host, and does not return.
    pub fn this_program() -> Self {
        if std::env::args_os().nth(1).is_some_and(|first| first == FLAG) {
            serve(perform);
        }
        match std::env::current_exe() {
            // This name still leads to the same code after an upgrade has replaced the file.
            Ok(_) if cfg!(target_os = "linux") => Self::at("/proc/self/exe"),
            Ok(program) => Self::at(program),
            Err(_) => Self::default(),
        }
    }
}

fn perform(request: &Request) -> Result<Vec<u8>, String> {
    match request.header.name.as_str() {
        Compile::NAME => perform_as::<Compile>(request),
        CheckSchema::NAME => perform_as::<CheckSchema>(request),
        MatchPattern::NAME => perform_as::<MatchPattern>(request),
        FindLines::NAME => perform_as::<FindLines>(request),
        Query::NAME => perform_as::<Query>(request),
        other => Err(format!("the subprocess does not know the work `{other}`")),
    }
}

fn perform_as<W: Work>(request: &Request) -> Result<Vec<u8>, String> {
    let work: W = serde_json::from_str(&request.header.work).map_err(|why| why.to_string())?;
    work.perform(&request.data, &CancellationToken::new())
}
