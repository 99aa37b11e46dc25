//! Things that a guest can reach for and that no whitelist gives it. Each is denied and recorded.

use super::fault::{Fault, Refusal};
use super::pass::{Gate, Permit};
use super::scope::denial;
use crate::rules::call::Call;
use crate::rules::error::{Error, ErrorKind};
use crate::rules::text::shorten;

pub(super) fn deny(gate: &Gate, what: impl Into<String>, reason: &str) -> Fault {
    gate.deny(&Call::Outside { what: what.into() }, reason)
}

pub fn deny_socket(gate: &Gate) -> Fault {
    let reason = "programs have no sockets; use wasi:http with a `web:` entry";
    deny(gate, "the network by a socket", reason)
}

/// A main script has named an absolute path that is not the workspace's.
pub fn deny_machine_path(gate: &Gate, path: &str) -> Fault {
    let path = format!("/{}", shorten(path.trim_start_matches("./"), 200));
    deny(gate, path, "it lies outside the workspace, which --dir chooses")
}

/// A command has sent the proxy something that is not a plain request to the host that it names.
pub fn deny_at_proxy(gate: &Gate, target: &str, reason: &str) -> Fault {
    deny(gate, shorten(target, 200), reason)
}

/// A native script is to change nothing, at a level that cannot see to that. It comes inside the
/// call, so `pass` records it as the call's result.
pub fn cannot_only_read(_: &Permit, call: &Call) -> Fault {
    let reason = "the approval mode is `never`, and only the full level of confinement \
        keeps native code from every change";
    Fault::Denied(Refusal(denial(call, reason)))
}

pub fn deny_model_key(gate: &Gate, name: &str) -> Fault {
    let reason = "the model's key stays in the host; use the entry `model`, or a `secret:` entry";
    deny(gate, format!("the variable {name}"), reason)
}

/// A generalist has named a tool that it was not offered.
pub fn deny_unknown_tool(gate: &Gate, name: &str) -> Fault {
    let what = format!("the tool `{}`", shorten(name, 64));
    deny(gate, what, "there is no such tool on this belt")
}

/// Records a denial if a flow's step asks for a credential that its whitelist does not have. The
/// step runs all the same, without it.
pub fn check_credential(gate: &Gate, audience: &str) {
    if gate.whitelist().secrets_for(audience).is_empty() {
        let what = format!("the credential for {}", shorten(audience, 200));
        deny(gate, what, "the step's whitelist has no such secret, so none is attached");
    }
}

/// The denial of a callee that did not start for want of a person's yes, if that is why. It comes
/// inside the call, so `pass` records it as the call's result.
pub fn unapproved_callee(_: &Permit, name: &str, error: &Error) -> Option<Fault> {
    if !matches!(error.kind(), ErrorKind::NotApproved | ErrorKind::NobodyToAsk) {
        return None;
    }
    let call = Call::Program { name: name.to_owned(), digest: String::new() };
    Some(Fault::Denied(Refusal(denial(&call, &error.to_string()))))
}
