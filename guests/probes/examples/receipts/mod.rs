//! Runs tests, asks for verdicts, and tries each way of forging a receipt.

use probes::{Answer, Step};
use subharness::tests::{self, Report};
use subharness::verdicts::{self, Judgement, Receipt, Verdict};
use subharness::{Value, json};

mod own {
    wit_bindgen::generate!({
        inline: "package probe:forged; interface verdicts { resource receipt; } world forger { export verdicts; }",
    });
    pub use exports::probe::forged::verdicts::Receipt;

    pub struct LookAlike;
    impl exports::probe::forged::verdicts::GuestReceipt for LookAlike {}
    impl exports::probe::forged::verdicts::Guest for LookAlike {
        type Receipt = Self;
    }
    export!(LookAlike);
}

#[derive(Default)]
pub struct Held {
    report: Option<Report>,
    verdicts: Vec<Verdict>,
}

impl Held {
    pub fn act(&mut self, step: &Step<'_>) -> Answer {
        let execution = self.report.as_ref().map(|report| &report.execution);
        let verdict = match (step.text(0), step.text(1)) {
            ("tests", "") => return Ok(self.keep(tests::run()?)),
            ("tests", name) => return Ok(self.keep(tests::run_named(&[name])?)),
            ("tests-command", command) => return Ok(self.keep(tests::run_command(command)?)),
            ("handle", _) => return Ok(json!(self.receipt().map(Receipt::handle))),
            ("verdict", _) => verdicts::from_run(execution),
            ("all", _) => verdicts::all(&self.verdicts),
            ("judge", "yes") => verdicts::from_checkpoint(&Judgement::Yes, execution),
            ("judge", "no") => {
                verdicts::from_checkpoint(&Judgement::No("vetoed".into()), execution)
            }
            ("judge", _) => {
                verdicts::from_checkpoint(&Judgement::Unavailable("away".into()), execution)
            }
            ("forge", how) => self.forge(how, step.number(2) as u32),
            _ => return step.unknown(),
        };
        verdict.submit();
        let word = match verdict.grounds() {
            Some(grounds) => grounds.code.clone(),
            None if verdict.is_pass() && verdict.evidence_ref().is_some() => "pass".into(),
            None => "a pass that the host does not know".into(),
        };
        self.verdicts.push(verdict);
        Ok(word.into())
    }

    fn keep(&mut self, report: Report) -> Value {
        let failures: Vec<_> =
            report.failures.iter().map(|test| [&test.name, &test.output]).collect();
        let seen =
            json!({ "passed": report.passed, "failed": report.failed, "failures": failures });
        self.report = Some(report);
        seen
    }

    fn receipt(&self) -> Option<&Receipt> {
        self.verdicts.iter().find_map(|verdict| match verdict {
            Verdict::Pass(receipt) => Some(receipt),
            _ => None,
        })
    }

    fn forge(&mut self, how: &str, number: u32) -> Verdict {
        let handle = match how {
            "dropped" => {
                let handle = self.receipt().map(Receipt::handle).expect("a receipt to drop");
                self.verdicts.clear();
                handle
            }
            "execution" => self.report.as_ref().expect("a test run").execution.handle(),
            "look-alike" => own::Receipt::new(own::LookAlike).take_handle(),
            _ => number,
        };
        // SAFETY: it is not safe, which is the point. The host must refuse the handle.
        Verdict::Pass(unsafe { Receipt::from_handle(handle) })
    }
}
