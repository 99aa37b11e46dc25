//! The conformance suite's guest for shell commands, tests and receipts.

mod receipts;

probes::probe!({
    let mut held = receipts::Held::default();
    move |step| if step.text(0) == "sh" { probes::hosted::shell(step) } else { held.act(step) }
});
