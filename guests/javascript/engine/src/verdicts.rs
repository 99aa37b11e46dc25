//! Test runs and verdicts. JavaScript knows each by its number in a list here.

use crate::calls::answer;
use crate::host::tests::{self, Execution, Selection};
use crate::host::verdicts::{self, Judgement, Verdict, VerdictRef};
use crate::values::{Json, Text};
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Exception, Object, Result};
use serde_json::{Value, json};
use std::cell::RefCell;

thread_local! {
    static EXECUTIONS: RefCell<Vec<Execution>> = const { RefCell::new(Vec::new()) };
    static VERDICTS: RefCell<Vec<Verdict>> = const { RefCell::new(Vec::new()) };
}

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("runTests", Func::from(run_tests))?;
    engine.set("verdictOfRun", Func::from(from_run))?;
    engine.set("verdictOfCheckpoint", Func::from(from_checkpoint))?;
    engine.set("verdictOfAll", Func::from(all))?;
    engine.set("isSameRun", Func::from(is_same_run))?;
    engine.set("submit", Func::from(submit))
}

fn run_tests(
    ctx: Ctx<'_>,
    named: Option<Vec<String>>,
    command: Option<Text>,
) -> Result<Json<Value>> {
    let selection = match (command, named) {
        (Some(command), _) => Selection::Command(command.0),
        (None, Some(names)) => Selection::Named(names),
        (None, None) => Selection::All,
    };
    let report = answer(&ctx, tests::run(&selection))?;
    let mut failures = Vec::new();
    for failure in report.failures {
        failures.push(json!({ "name": failure.name, "output": failure.output }));
    }
    let number = EXECUTIONS.with_borrow(Vec::len);
    let execution = json!([number, report.execution.number()]);
    EXECUTIONS.with_borrow_mut(|executions| executions.push(report.execution));
    Ok(Json(json!({
        "passed": report.passed,
        "failed": report.failed,
        "skipped": report.skipped,
        "failures": failures,
        "output": report.output,
        "execution": execution,
    })))
}

fn keep(verdict: Verdict) -> Json<Value> {
    let mut described = match &verdict {
        Verdict::Pass(receipt) => json!({ "kind": "pass", "evidenceRef": receipt.evidence_ref() }),
        Verdict::Fail(why) => json!({ "kind": "fail", "code": why.code, "detail": why.detail }),
        Verdict::Indeterminate(why) => {
            json!({ "kind": "indeterminate", "code": why.code, "detail": why.detail })
        }
    };
    described["number"] = VERDICTS.with_borrow(Vec::len).into();
    VERDICTS.with_borrow_mut(|verdicts| verdicts.push(verdict));
    Json(described)
}

fn lend<'a>(ctx: &Ctx<'_>, verdicts: &'a [Verdict], number: usize) -> Result<VerdictRef<'a>> {
    match verdicts.get(number) {
        Some(Verdict::Pass(receipt)) => Ok(VerdictRef::Pass(receipt)),
        Some(Verdict::Fail(why)) => Ok(VerdictRef::Fail(why.clone())),
        Some(Verdict::Indeterminate(why)) => Ok(VerdictRef::Indeterminate(why.clone())),
        None => Err(Exception::throw_type(ctx, "that is not a verdict")),
    }
}

fn from_run(execution: Option<usize>) -> Json<Value> {
    keep(EXECUTIONS.with_borrow(|all| verdicts::from_run(execution.and_then(|at| all.get(at)))))
}

fn from_checkpoint(agrees: Option<bool>, reason: Text, execution: Option<usize>) -> Json<Value> {
    let judge = match agrees {
        Some(true) => Judgement::Yes,
        Some(false) => Judgement::No(reason.0),
        None => Judgement::Unavailable(reason.0),
    };
    keep(
        EXECUTIONS.with_borrow(|all| {
            verdicts::from_checkpoint(&judge, execution.and_then(|at| all.get(at)))
        }),
    )
}

fn all(ctx: Ctx<'_>, numbers: Vec<usize>) -> Result<Json<Value>> {
    let combined = VERDICTS.with_borrow(|kept| -> Result<Verdict> {
        let mut lent = Vec::new();
        for number in numbers {
            lent.push(lend(&ctx, kept, number)?);
        }
        Ok(verdicts::all(&lent))
    });
    combined.map(keep)
}

fn is_same_run(first: usize, second: usize) -> bool {
    VERDICTS.with_borrow(|kept| match (kept.get(first), kept.get(second)) {
        (Some(Verdict::Pass(first)), Some(Verdict::Pass(second))) => {
            verdicts::same_run(first, second)
        }
        _ => false,
    })
}

fn submit(ctx: Ctx<'_>, number: usize) -> Result<()> {
    VERDICTS.with_borrow(|kept| {
        verdicts::submit(&lend(&ctx, kept, number)?);
        Ok(())
    })
}
