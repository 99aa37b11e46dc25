//! What every command works with.

use crate::cli::console::Console;
use subharness::Host;

pub struct Context {
    pub host: Host,
    pub console: Console,
}
