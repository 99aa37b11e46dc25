//! Test runs and verdicts, for the WIT and for the generalist's belt alike.

use super::calls::at_most;
use super::fault::Fault;
use super::{Gate, Run};
use crate::capabilities::test_runs::Tester;
use crate::rules::call::Call;
use crate::rules::evidence::Execution;
use crate::rules::outcome::Halt;
use crate::rules::text::shorten_middle;
use crate::rules::verdict::Verdict;
use crate::system::threads::lock;
use std::sync::Arc;

impl Run {
    fn tester(&self) -> Result<&Arc<Tester>, Fault> {
        self.tester.as_ref().ok_or_else(|| Fault::Failed("this task has no test plan".into()))
    }

    /// The run's verdict, with a pass checked against the workspace as it is now.
    pub async fn final_verdict(&self) -> Option<Verdict> {
        let verdict = lock(&self.tally).verdict.take()?;
        let (Verdict::Pass(receipt), Some(tester)) = (&verdict, &self.tester) else {
            return Some(verdict);
        };
        let drift = tester.drift(receipt.execution(), &self.budget).await;
        Some(Verdict::issue(self.id, Some(receipt.execution()), drift.as_ref()))
    }
}

impl Gate {
    /// Runs tests, and gives the frozen record with its number in this task.
    pub async fn run_tests(
        &self,
        named: Vec<String>,
        command: Option<String>,
    ) -> Result<(usize, Arc<Execution>), Fault> {
        at_most(
            "the selection",
            &named.iter().chain(&command).map(|text| format!("{text} ")).collect::<String>(),
            20_000,
        )?;
        if named
            .iter()
            .any(|name| name.is_empty() || name.starts_with(['-', '@']) || name.contains('\0'))
        {
            return Err(Fault::Failed(
                "a test's name is not empty, and does not begin with `-` or `@`".into(),
            ));
        }
        let variables = self.variables().await?;
        let effect = async {
            let tester = self.run.tester()?;
            let Some(command) = &command else {
                return Ok(tester.run(&named, &self.whitelist, &variables, &self.run.budget).await);
            };
            let finished = self.run_command(command.clone(), None, variables.clone()).await?;
            Ok(Execution {
                output: shorten_middle(&(finished.stdout + &finished.stderr), 32 << 10).into(),
                red: (finished.status != 0)
                    .then(|| format!("the command exited with {}", finished.status)),
                unproven: Some("the guest chose the command".into()),
                ..tester.blank()
            })
        };
        let execution = Arc::new(
            self.pass(Call::Tests { named: named.clone(), command: command.clone() }, effect)
                .await?,
        );
        let mut tally = lock(&self.run.tally);
        tally.executions.push(execution.clone());
        Ok((tally.executions.len() - 1, execution))
    }

    /// Issues a verdict from the host's own record. The guest supplies only which one.
    pub async fn verdict(&self, number: Option<usize>) -> Result<Verdict, Halt> {
        let Some(number) = number else { return Ok(Verdict::issue(self.run.id, None, None)) };
        let Some(execution) = lock(&self.run.tally).executions.get(number).cloned() else {
            return Ok(Verdict::unsure("evidence_unavailable", "this task has no such test run"));
        };
        let drift = async {
            Ok(if execution.objection().is_none() {
                self.run.tester()?.drift(&execution, &self.run.budget).await
            } else {
                None
            })
        };
        match self.pass(Call::Verdict { execution: number }, drift).await {
            Ok(drift) => Ok(Verdict::issue(self.run.id, Some(&execution), drift.as_ref())),
            Err(Fault::Halt(halt)) => Err(halt),
            Err(fault) => Ok(Verdict::unsure("evidence_unavailable", &fault.to_string())),
        }
    }

    pub fn submit(&self, verdict: Verdict) {
        lock(&self.run.tally).verdict = Some(verdict);
    }
}
