//! `verify`, `receipt`, `digest` and `review`.

use super::{Context, write_file};
use crate::cli::arguments::{Review, Verify};
use crate::cli::console::{Exit, listed, note, say, table};
use crate::cli::progress::{self, executor};
use serde_json::json;
use std::path::Path;
use subharness::{ErrorKind, Leniency, PublicKey, Result, Verification, harmless, harmless_line};

/// The verdict object, with its evidence beside it.
pub fn verification_report(found: &Verification) -> serde_json::Value {
    let mut report = json!(found.verdict.ruling());
    report["plan"] = json!(found.plan);
    report["counts"] = json!(found.counts);
    report["failures"] = json!(found.failures);
    report["confinement"] = json!(found.confinement);
    report["statement"] = json!(found.statement);
    report
}

impl Context {
    pub(super) async fn verify(&self, verify: &Verify) -> Result<Exit> {
        let job = verify.folder.job().limits(verify.caps.limits());
        let job = verify.testing.apply(job, verify.statement.as_deref())?;
        let cancel = crate::cli::signals::cancel_on_signal();
        progress::spin("running the tests");
        let executor = subharness::Executor::new().cancel_on(cancel.clone());
        let found = self.host.verify(&job, verify.base.as_deref(), &executor).await?;
        progress::clear();

        if let Some((file, statement)) = verify.statement.as_ref().zip(found.statement.as_ref()) {
            write_file(file, format!("{statement:#}\n").as_bytes())?;
        }
        for failure in found.failures.iter().filter(|_| !self.console.json) {
            say("failed", &failure.name);
            failure.output.lines().for_each(|line| note(&format!("  | {}", harmless(line))));
        }
        self.console.report(&verification_report(&found), || {
            let ran = format!("{}; confinement: {}", listed(&found.plan), found.confinement);
            format!(
                "{}\n  ran {}",
                found.verdict.ruling().to_string().replace('\n', "\n  | "),
                harmless_line(&ran)
            )
        });
        Ok(match found.verdict.is_pass() {
            true => Exit::Done,
            false if cancel.is_cancelled() => Exit::Cancelled,
            false => Exit::NoPass,
        })
    }

    pub(super) fn print_key(&self) -> Result<Exit> {
        let key = self.host.public_key()?;
        Ok(self.console.report(&json!({ "key": key.pem(), "keyid": key.id() }), || key.pem()))
    }

    pub(super) fn check_statement(
        &self,
        file: &Path,
        dir: &Path,
        key: Option<&Path>,
        leniency: Leniency,
    ) -> Result<Exit> {
        let key = key.map_or_else(|| self.host.public_key(), PublicKey::read)?;
        let statement = match self.host.check_statement(file, &key, dir, leniency) {
            Ok(statement) => statement,
            Err(rejection) if rejection.kind() == ErrorKind::Conflict => {
                self.console.fail_with(&rejection, json!({ "accepted": false }));
                return Ok(Exit::NoPass);
            }
            Err(error) => return Err(error),
        };
        Ok(self.console.report(&json!({ "accepted": true, "statement": statement }), || {
            let mut rows = vec![
                ("accepted", statement.counts.to_string()),
                ("ran", listed(&statement.plan)),
                ("confinement", statement.confinement.to_string()),
                ("workspace", statement.workspace.to_string()),
                ("signed", statement.issued.clone()),
            ];
            rows.extend(
                statement
                    .program
                    .iter()
                    .map(|by| ("program", format!("{} {}", by.name, by.digest))),
            );
            rows.extend(statement.base.clone().map(|commit| ("held to", commit)));
            rows.extend(statement.changed_tests.iter().map(|path| ("changed", path.clone())));
            table(rows.into_iter().map(|(label, text)| vec![label.to_owned(), text]))
        }))
    }

    pub(super) fn digest(&self, dir: &Path) -> Result<Exit> {
        let digest = self.host.digest(dir)?;
        Ok(self.console.report(&json!({ "digest": digest }), || digest.to_string()))
    }

    pub(super) async fn review(&self, review: &Review) -> Result<Exit> {
        let Review { question, sql, db, caps } = review;
        let cancel = crate::cli::signals::cancel_on_signal();
        progress::spin("asking the model");
        let executor = executor().cancel_on(cancel.clone());
        let (shape, trip) = self.host.review(question, sql, db, caps.limits(), &executor).await?;
        progress::clear();

        let mut report = json!(trip);
        report["shape"] = json!(shape);
        let (word, exit) = match trip.agrees {
            Some(true) => ("agrees", Exit::Done),
            Some(false) => ("diverged", Exit::NoPass),
            None if cancel.is_cancelled() => ("no judgement", Exit::Cancelled),
            None => ("no judgement", Exit::Incomplete),
        };
        self.console.report(&report, || {
            let restated =
                trip.restatement.iter().map(|text| vec!["restated".into(), text.clone()]);
            table(restated.chain([vec![word.into(), trip.reason.clone()]]))
        });
        Ok(exit)
    }
}
