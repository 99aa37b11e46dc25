//! The result of `verify`, in the forms that the commands and the MCP tool share.

use super::console::with_keys;
use serde_json::{Value, json};
use subharness::{Error, Findings, Verification};

/// The verdict object, with its evidence beside it.
pub fn report(verification: &Verification) -> Value {
    let mut report = json!(verification.verdict.ruling());
    report["plan"] = json!(verification.plan);
    report["counts"] = json!(verification.counts);
    report["failures"] = json!(verification.failures);
    report["changed_tests"] = json!(verification.changed_tests);
    report["confinement"] = json!(verification.confinement);
    report["statement"] = json!(verification.statement);
    with_keys(report, json!(verification.findings))
}

/// What stands beside an error, so that there is always a verdict to read.
pub fn for_error(error: &Error) -> Value {
    json!({ "kind": "indeterminate", "cause": "evidence_unavailable", "detail": error.message() })
}

/// Each list, with its label for a person.
pub fn findings(findings: &Findings) -> [(&'static str, &[String]); 5] {
    [
        ("added", &findings.added_tests),
        ("edited", &findings.edited_tests),
        ("also ran", &findings.unread_steps),
        ("not loaded", &findings.not_loaded),
        ("rewrote", &findings.rewritten),
    ]
}
