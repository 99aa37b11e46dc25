//! What the operator gave on the command line.

use subharness::{Ceiling, Job, Mode};

#[derive(Clone)]
pub struct ServerOptions {
    /// What every call's job starts from.
    pub job: Job,
    /// The value of `--approve`.
    pub mode: Option<Mode>,
    /// All that an agent's own scripts may reach and use.
    pub script_ceiling: Ceiling,
}
