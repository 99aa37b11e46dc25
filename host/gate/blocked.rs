//! Denials for what the kernel kept a command from. The gate never saw those attempts, so nothing
//! here enforces anything: it names the entry, for the person who reads the result.

use super::fault::Fault;
use super::pass::Gate;
use super::scope::denial_for_want_of;
use crate::rules::blocked::Blocked;
use crate::rules::call::Call;
use crate::rules::entry::Entry;

/// Records a denial, unless the ceiling and the mode allow this after all.
pub fn deny(gate: &Gate, blocked: &Blocked) -> Result<(), Fault> {
    let gate = gate.for_a_command();
    let (what, entry) = match blocked.clone() {
        Blocked::Read(path) => return gate.check_scope(&Call::Read { path }),
        Blocked::Change(path) => {
            let call = Call::Write { path };
            gate.check_scope(&call)?;
            return gate.check_mode(&call);
        }
        Blocked::Variable(name) => return gate.check_scope(&Call::Env { name }),
        Blocked::Repository => ("the workspace's git repository", Entry::ShellGit),
        Blocked::Network => ("the web from a command", Entry::ShellWeb),
    };
    if gate.whitelist().covers(&entry) {
        return Ok(());
    }
    let call = Call::Outside { what: what.into() };
    Err(gate.refuse(&call, denial_for_want_of(&call, entry)))
}
