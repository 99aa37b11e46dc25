//! The round trip for an operator, with no guest.

use super::host::Host;
use super::job::Executor;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::model::Chat;
use crate::capabilities::review::{ByModel, RoundTrip, Shape, round_trip};
use crate::capabilities::sql;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::error::{Error, Result};
use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::{Halt, Outcome};
use crate::system::threads::off_thread;
use std::path::Path;

impl Host {
    /// Runs a statement on a SQLite file, read-only, and has the model restate and judge it. The
    /// model sees the result's shape and none of its values. With no time limit it gets ten minutes.
    pub async fn review(
        &self,
        question: &str,
        statement: &str,
        database: &Path,
        limits: Limits,
        executor: &Executor,
    ) -> Result<(Shape, RoundTrip)> {
        let model = self.services().model.as_ref().ok_or_else(|| {
            Error::invalid("a review needs a model, and none is set up")
                .with_help("`subharness doctor` says how")
        })?;
        let file = database.canonicalize().map_err(Error::io("open", database))?;
        let name = file.file_name().and_then(|name| name.to_str()?.parse().ok());
        let (path, folder) = name.zip(file.parent()).ok_or_else(|| {
            Error::invalid(format!("{} is not a SQLite file", database.display()))
        })?;
        let workspace = Workspace::open(folder, &self.settings().home)?;
        let budget =
            Budget::new(limits.with(Limit::Time, limits.stated(Limit::Time).unwrap_or(600_000)));
        let explain = |fault: Fault| match fault {
            Fault::Halt(halt) => Outcome::from(halt).incomplete.unwrap_or_default(),
            fault => fault.to_string(),
        };

        let (query, bound) = (
            sql::Query {
                path,
                statement: statement.to_owned(),
                parameters: Vec::new(),
                keep_values: false,
            },
            budget.clone(),
        );
        let table = executor
            .cancel
            .run_until_cancelled(off_thread(move || sql::query(&workspace, &query, &bound)))
            .await;
        let table =
            table.unwrap_or_else(|| Err(budget.halt(Halt::Cancelled).into())).map_err(|fault| {
                Error::invalid(format!(
                    "the statement did not run on {}: {}",
                    database.display(),
                    explain(fault)
                ))
                .with_help("give one statement that only reads")
            })?;
        let shape = Shape { rows: table.count, columns: table.columns };
        let budget = &budget;
        let ask = |chat: Chat| async move {
            let reply = budget
                .within(model.chat(&chat, budget))
                .await
                .map_err(Fault::from)
                .flatten()
                .map_err(explain)?;
            budget
                .charge(Limit::Tokens, reply.tokens)
                .map(|()| reply.text)
                .map_err(|halt| explain(halt.into()))
        };
        let trip = round_trip(&ByModel(ask), question, statement, &shape, &executor.cancel).await;
        Ok((shape, trip))
    }
}
