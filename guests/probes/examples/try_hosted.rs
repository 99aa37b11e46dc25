//! The conformance suite's guest for the capabilities that run no native code.

mod proposals;

use probes::hosted;

probes::probe!(|step| match step.text(0) {
    "model" => hosted::model(step),
    "mode" | "chmod" => hosted::mode(step),
    "sql" => hosted::sql(step),
    "ask" => hosted::ask(step),
    "call" => hosted::call(step),
    "tool" => hosted::tool(step),
    "config" | "all-config" | "logging" | "bucket" => proposals::act(step),
    _ => hosted::memory(step),
});
