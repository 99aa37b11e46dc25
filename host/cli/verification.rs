//! The result of `verify` as JSON, which the command and the MCP tool share.

use serde_json::{Value, json};
use subharness::Verification;

/// The verdict object, with its evidence beside it.
pub fn report(verification: &Verification) -> Value {
    let mut report = json!(verification.verdict.ruling());
    report["plan"] = json!(verification.plan);
    report["counts"] = json!(verification.counts);
    report["failures"] = json!(verification.failures);
    report["confinement"] = json!(verification.confinement);
    report["statement"] = json!(verification.statement);
    report
}
