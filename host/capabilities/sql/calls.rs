//! The SQL call, and which file its query is given.

use super::query::{Answer, LONGEST_STATEMENT, MEMORY, Query, Table, Wanted};
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use crate::capabilities::bounds::at_most;
use crate::capabilities::files::Files;
use crate::capabilities::files::changes::Changes;
use crate::capabilities::files::drafts::Stage;
use crate::capabilities::files::workspace::Workspace;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journaled::Observed;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use crate::system::subprocess::Subprocess;
use async_trait::async_trait;
use rustix::io::Errno;
use serde_json::json;
use std::io::Read;
use std::time::Duration;
use url::Url;

const LONGEST_PARAMETERS: usize = 1 << 20;
const LONGEST_WAIT_FOR_A_LOCK: Duration = Duration::from_secs(2);
/// This byte of a database's header is 2 if it uses a write-ahead log.
const WRITE_VERSION_AT: usize = 18;

const TOOL: ToolSpec = ToolSpec {
    name: "sql",
    does: "Run a read-only query on a SQLite file.",
    opened_by: |entry| matches!(entry, Entry::Sql(_)),
    arguments: &[Argument::text("database"), Argument::text("statement")],
};

pub struct Sql {
    files: Files,
    subprocess: Subprocess,
}

impl Sql {
    pub fn new(files: Files, subprocess: Subprocess) -> Self {
        Self { files, subprocess }
    }

    /// `parameters` is a JSON array.
    pub async fn query(
        &self,
        gate: &Gate,
        database: &str,
        statement: &str,
        parameters: &str,
    ) -> Result<Table, Fault> {
        at_most("the statement", statement, LONGEST_STATEMENT)?;
        at_most("the list of parameters", parameters, LONGEST_PARAMETERS)?;
        let path = self.files.resolve_database(gate, database)?;
        self.pass(gate, path, statement, parameters, Wanted::Values).await
    }

    /// The columns of a result and how many rows it has, with none of its values.
    pub async fn count(
        &self,
        gate: &Gate,
        path: WorkPath,
        statement: &str,
    ) -> Result<Table, Fault> {
        self.pass(gate, path, statement, "[]", Wanted::OnlyTheCount).await
    }

    async fn pass(
        &self,
        gate: &Gate,
        path: WorkPath,
        statement: &str,
        parameters: &str,
        wanted: Wanted,
    ) -> Result<Table, Fault> {
        if let Some(changes) = self.files.changes() {
            changes.settle_within(&path, gate.budget())?;
        }
        let call = Call::Sql {
            path: path.clone(),
            statement: statement.to_owned(),
            parameters: parameters.to_owned(),
        };
        let effect = |permit| async move {
            let budget = gate.budget();
            let changes = self.files.changes().ok_or(Errno::NOENT)?;
            let copy = copy_if_drafted(changes, &path, budget)?;
            let url = match &copy {
                Some(copy) => url_of(&permit, &copy.as_workspace(changes.workspace())?, &path)?,
                None => url_of(&permit, changes.workspace(), &path)?,
            };
            let query = Query {
                url,
                statement: statement.to_owned(),
                parameters: parameters.to_owned(),
                wanted,
                largest_result: budget.limits().size(Limit::Response),
                wait_for_a_lock: budget.time_left().min(LONGEST_WAIT_FOR_A_LOCK),
            };
            let table = self.run(query, budget).await?;
            let digest = gate.digest(&[table.rows.as_bytes()]);
            Ok(Observed { value: table, digest: Some(digest) })
        };
        Ok(gate.pass(call, effect).await?.value)
    }

    async fn run(&self, query: Query, budget: &Budget) -> Result<Table, Fault> {
        let answer = budget.within(self.subprocess.run(query, Vec::new(), MEMORY)).await?;
        match serde_json::from_slice(&answer.map_err(Fault::failed)?).map_err(Fault::failed)? {
            Answer::Table(table) => Ok(table),
            Answer::TooLarge => Err(budget.halt_at(Limit::Response).into()),
        }
    }
}

#[async_trait]
impl BeltTool for Sql {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let database = arguments.text("database");
        let table = self.query(gate, database, arguments.text("statement"), "[]").await?;
        Ok(format!("{}\n{}", json!(table.columns), table.rows))
    }
}

/// SQLite opens a file by its name, so one that a draft has changed is copied out for it.
fn copy_if_drafted(
    changes: &Changes,
    path: &WorkPath,
    budget: &Budget,
) -> Result<Option<Stage>, Fault> {
    let files = changes.files();
    let beside = |ending: &str| WorkPath::ROOT.child(&format!("{path}{ending}"));
    let own_files = [path.clone(), beside("-wal"), beside("-shm")];
    if !own_files.iter().any(|path| files.holds(path)) {
        return Ok(None);
    }
    files.open(path)?;
    Ok(Some(Stage::copy(&files, changes.workspace(), own_files.iter(), budget)?))
}

fn url_of(_: &Permit, workspace: &Workspace, path: &WorkPath) -> Result<Url, Fault> {
    // This also refuses a link, a pipe or a device, before SQLite opens the file by its name.
    let (file, _) = workspace.real.open_to_read(path)?;
    let mut header = Vec::new();
    file.take(WRITE_VERSION_AT as u64 + 1).read_to_end(&mut header)?;

    let absolute = workspace.absolute(path);
    let mut url = Url::from_file_path(&absolute)
        .map_err(|()| Fault::Failed(format!("{path} cannot be opened")))?;
    // Even a reader makes a WAL database's side files if they are missing. With no log, the main
    // file is the whole database.
    let uses_log = header.get(WRITE_VERSION_AT) == Some(&2);
    let has_log = workspace.real.metadata(&WorkPath::ROOT.child(&format!("{path}-wal"))).is_ok();
    url.set_query(Some(if uses_log && !has_log { "immutable=1" } else { "readonly_shm=1" }));
    Ok(url)
}
