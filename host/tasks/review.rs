//! The round trip for an operator, with no guest.

use super::executor::Executor;
use super::services::Services;
use crate::capabilities::files::Files;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::landing::Ledger;
use crate::capabilities::files::workspace::{Store, Workspace};
use crate::capabilities::model::Model;
use crate::capabilities::model::review::{ModelRestater, RoundTrip, Shape, round_trip};
use crate::capabilities::sql::Sql;
use crate::gate::Gatekeeper;
use crate::gate::fault::Fault;
use crate::gate::journal::Journal;
use crate::rules::entry::Entry;
use crate::rules::error::{Error, Result};
use crate::rules::limits::{Limit, Limits};
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use std::path::Path;
use std::sync::Arc;

const USUAL_TIME_MS: u64 = 600_000;

pub async fn review(
    services: &Services,
    question: &str,
    statement: &str,
    database: &Path,
    limits: Limits,
    executor: &Executor,
) -> Result<(Shape, RoundTrip)> {
    let Some(model) = services.connections.model() else {
        let message = "a review needs a model, and none is set up";
        return Err(Error::invalid(message).with_help("`subharness doctor` says how"));
    };
    let file = database.canonicalize().map_err(Error::io("open", database))?;
    let Some((folder, name)) = folder_and_name(&file) else {
        return Err(Error::invalid(format!("{} is not a SQLite file", database.display())));
    };
    let workspace = Arc::new(Workspace::open(folder, services.home())?);
    let unused = Ledger::new(workspace, Arc::new(Store::new(None)), Arc::new(Journal::none()), &[]);
    let sql =
        Sql::new(Files::new(Some(Changes::direct(unused))), services.settings.subprocess.clone());
    let time = limits.stated(Limit::Time).unwrap_or(USUAL_TIME_MS);
    let whitelist = vec![Entry::Sql(name.clone()), Entry::Model].into();
    let gate = Gatekeeper::operators_gate(whitelist, limits.with(Limit::Time, time));

    let counted = match executor.cancel.run_until_cancelled(sql.count(&gate, name, statement)).await
    {
        Some(counted) => counted,
        // Halting the budget stops the query's thread too.
        None => Err(Fault::Halt(gate.budget().halt(Halt::Cancelled))),
    };
    let table = counted.map_err(|fault| {
        let why = fault.explain();
        Error::invalid(format!("the statement did not run on {}: {why}", database.display()))
            .with_help("give one statement that only reads")
    })?;
    let shape = Shape { rows: table.count, columns: table.columns };
    let restater = ModelRestater { model: &Model::new(Some(model)), gate: &gate };
    let trip = round_trip(&restater, question, statement, &shape, &executor.cancel).await;
    Ok((shape, trip))
}

/// The database's own folder serves as the workspace.
fn folder_and_name(file: &Path) -> Option<(&Path, WorkPath)> {
    let name = file.file_name()?.to_str()?.parse().ok()?;
    Some((file.parent()?, name))
}
