//! A program's bet, and the one function that settles a lost one for every surface.

use super::attach::Attach;
use super::guards;
use crate::gate::journal::{Actor, Record};
use crate::gate::{Event, Gate};
use crate::rules::call::Call;
use crate::rules::long_way::{CloserLook, tidy};
use crate::rules::outcome::{Halt, Outcome, Stop};
use crate::rules::text::shorten;
use crate::system::threads::lock;
use crate::wasm::execute::{Brief, End, execute};
use crate::wasm::linker::Role;

fn said(reason: &str, otherwise: &str) -> String {
    Some(tidy(reason)).filter(|reason| !reason.is_empty()).unwrap_or_else(|| otherwise.to_owned())
}

impl Attach<'_> {
    fn brief(&self) -> Brief<'_> {
        Brief {
            manifest: self.admitted.program().manifest(),
            input: self.input,
            arguments: &self.meta.arguments,
            reason: "",
            effects: &[],
        }
    }

    /// Guards, then the program, then whatever follows from how it ended.
    pub(super) async fn bet(&self, gate: &Gate) -> Result<Outcome, Halt> {
        if let Some(audience) = &gate.run.pass_for
            && gate.whitelist.secrets_for(audience).next().is_none()
        {
            let call =
                Call::Outside { what: format!("the credential for {}", shorten(audience, 200)) };
            gate.deny(&call, None, "the step's whitelist has no such secret, so none is attached");
        }
        let (brief, guard) = (self.brief(), Gate { actor: Actor::Guard, ..gate.clone() });
        let end = match gate
            .run
            .budget
            .within(guards::first_miss(&guard, &brief.manifest.guards, self.input))
            .await??
        {
            Some(miss) => miss,
            None => {
                execute(
                    self.host.engine().map_err(Halt::Broken)?,
                    self.admitted,
                    gate.clone(),
                    &brief,
                )
                .await?
            }
        };
        match end {
            End::Done(output) => Ok(Outcome::done(output)),
            End::Incomplete(why) => {
                Ok(Outcome::stopped(Stop::Incomplete, said(&why, "the program could not finish")))
            }
            End::CloserLook { reason, detail } => {
                self.take_a_closer_look(gate, tidy(&reason), detail).await
            }
        }
    }

    async fn take_a_closer_look(
        &self,
        gate: &Gate,
        reason: String,
        detail: Option<String>,
    ) -> Result<Outcome, Halt> {
        let run = &gate.run;
        run.budget.check()?;
        run.record(&Record::CloserLook { reason: reason.clone(), detail })?;
        // Whoever looks next, the generalist or a person, gets the job as it stood.
        lock(&run.tally).verdict = None;
        self.put_back(run).map_err(Halt::Broken)?;
        let ending = CloserLook::decide(
            &gate.whitelist,
            self.meta.long_way && self.brief().manifest.long_way,
            self.has_worker(),
        );
        let line = ending.sentence(&reason);
        Ok(match ending {
            CloserLook::Held => Outcome::stopped(Stop::Held, line),
            CloserLook::SwitchedOff => Outcome::stopped(Stop::LongWayOff, line),
            CloserLook::NoWorker => Outcome::stopped(Stop::Error, line),
            CloserLook::LongWay => {
                let paused = run.budget.pause();
                let generalist = async {
                    self.host
                        .admit_as(&self.host.generalist()?, Role::Generalist, self.executor)
                        .await
                };
                let generalist = match run.budget.within(generalist).await? {
                    Ok(generalist) => generalist,
                    Err(why) => {
                        return Ok(Outcome::stopped(
                            Stop::Error,
                            format!("{}\n{why}", CloserLook::NoWorker.sentence(&reason)),
                        ));
                    }
                };
                drop(paused);
                run.record(&Record::LongWay)?;
                run.tell(Event::LongWay(&reason));
                let (gate, effects) =
                    (Gate { actor: Actor::Generalist, ..gate.clone() }, run.effects());
                let brief =
                    Brief { reason: &reason, effects: &effects, arguments: &[], ..self.brief() };
                let outcome = match execute(
                    self.host.engine().map_err(Halt::Broken)?,
                    &generalist,
                    gate,
                    &brief,
                )
                .await
                {
                    Ok(End::Done(output)) => Outcome::done(output),
                    Ok(End::Incomplete(why) | End::CloserLook { reason: why, .. }) => {
                        Outcome::stopped(
                            Stop::GaveUp,
                            format!(
                                "the long way did not finish it either: {}",
                                said(&why, "it gave no reason")
                            ),
                        )
                    }
                    Err(halt) => halt.into(),
                };
                Outcome { fell_back: Some(line), ..outcome }
            }
        })
    }
}
