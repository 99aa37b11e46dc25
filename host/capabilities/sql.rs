//! `sql:PATH`: read-only queries on one SQLite file.

use super::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use super::bounds::at_most;
use super::files::Files;
use super::files::changes::Changes;
use super::files::drafts::Stage;
use super::files::workspace::Workspace;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::gate::journaled::Observed;
use crate::gate::{Gate, Permit};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::numbers;
use crate::rules::path::WorkPath;
use crate::rules::text::shorten;
use crate::system::threads::off_thread;
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit as SqlLimit;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, OpenFlags};
use rustix::io::Errno;
use serde_json::{Value, json};
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;
use url::Url;

/// SQLite has one heap for the whole process, and sorts there since it may write no temporary file.
const HEAP: u64 = 512 << 20;
const LONGEST_STATEMENT: usize = 100_000;
const LONGEST_PARAMETERS: usize = 1 << 20;
const LONGEST_WAIT_FOR_A_LOCK: Duration = Duration::from_secs(2);
const READING_PRAGMAS: [&str; 6] =
    ["table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list", "data_version"];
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
}

pub struct Table {
    pub columns: Vec<String>,
    /// A JSON array of arrays, if the values were asked for.
    pub rows: String,
    pub count: u64,
}

#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Values,
    OnlyTheCount,
}

struct Query {
    path: WorkPath,
    statement: String,
    parameters: Vec<Value>,
    wanted: Wanted,
}

impl Sql {
    pub fn new(files: Files) -> Self {
        Self { files }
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
            let parameters = json::parse("the parameters", parameters).map_err(Fault::failed)?;
            let query = Query { path, statement: statement.to_owned(), parameters, wanted };
            let changes = self.files.changes().cloned().ok_or(Errno::NOENT)?;
            let budget = gate.budget().clone();
            let table = off_thread(move || run(&permit, &changes, &query, &budget)).await?;
            let digest = gate.digest(&[table.rows.as_bytes()]);
            Ok(Observed { value: table, digest: Some(digest) })
        };
        Ok(gate.pass(call, effect).await?.value)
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

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::failed(shorten(&error.to_string(), 500))
    }
}

/// Blocks until the statement ends or the run does.
fn run(_: &Permit, changes: &Changes, query: &Query, budget: &Arc<Budget>) -> Result<Table, Fault> {
    let path = &query.path;
    let workspace = changes.workspace();
    // SQLite opens a file by its name, so one that a draft has changed is copied out for it.
    let files = changes.files();
    let beside = |ending: &str| WorkPath::ROOT.child(&format!("{path}{ending}"));
    let own_files = [path.clone(), beside("-wal"), beside("-shm")];
    let mut stage = None;
    if own_files.iter().any(|path| files.holds(path)) {
        files.open(path)?;
        stage = Some(Stage::copy(&files, workspace, own_files.iter(), budget)?);
    }
    let mut database = match &stage {
        Some(stage) => open(&stage.as_workspace(workspace)?, path)?,
        None => open(workspace, path)?,
    };
    restrict(&mut database, budget)?;
    let table = read_rows(&database, query, budget);
    // To SQLite, the end of the run is only an interruption.
    budget.check()?;
    table
}

fn open(workspace: &Workspace, path: &WorkPath) -> Result<Connection, Fault> {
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
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    Ok(Connection::open_with_flags(url.as_str(), flags)?)
}

/// Keeps a connection to reading its one file, within the budget.
fn restrict(database: &mut Connection, budget: &Arc<Budget>) -> Result<(), Fault> {
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    database.busy_timeout(budget.time_left().min(LONGEST_WAIT_FOR_A_LOCK))?;
    database.execute_batch(&format!(
        "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON; PRAGMA hard_heap_limit = {HEAP}"
    ))?;
    let longest_value = i32::try_from(budget.limits().get(Limit::Response)).unwrap_or(i32::MAX);
    database.set_limit(SqlLimit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(SqlLimit::SQLITE_LIMIT_SQL_LENGTH, LONGEST_STATEMENT as i32)?;
    database.set_limit(SqlLimit::SQLITE_LIMIT_LENGTH, longest_value.max(1 << 20))?;
    database.authorizer(Some(allow_only_reading))?;
    let budget = budget.clone();
    database.progress_handler(1000, Some(move || budget.check().is_err()))?;
    Ok(())
}

fn allow_only_reading(context: AuthContext<'_>) -> Authorization {
    match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        AuthAction::Pragma { pragma_name, .. } if READING_PRAGMAS.contains(&pragma_name) => {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }
}

fn read_rows(database: &Connection, query: &Query, budget: &Budget) -> Result<Table, Fault> {
    let mut statement = database.prepare(&query.statement)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(Fault::failed("only a statement that reads rows can be run"));
    }
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let mut parameters = Vec::new();
    for value in &query.parameters {
        parameters.push(to_sql(value)?);
    }
    let mut found = statement.query(rusqlite::params_from_iter(parameters))?;
    // The JSON is written as it comes, so that its size is held to the limit at every value.
    let mut rows = String::from("[");
    let mut count = 0;
    while let Some(row) = found.next()? {
        count += 1;
        if query.wanted == Wanted::OnlyTheCount {
            continue;
        }
        rows += if count == 1 { "[" } else { ",[" };
        for index in 0..columns.len() {
            if index > 0 {
                rows += ",";
            }
            rows += &to_json(row.get_ref(index)?).to_string();
            budget.fit(Limit::Response, rows.len())?;
        }
        rows += "]";
    }
    rows += "]";
    Ok(Table { columns, rows, count })
}

fn to_sql(value: &Value) -> Result<SqlValue, Fault> {
    Ok(match value {
        Value::Null => SqlValue::Null,
        Value::Bool(yes) => SqlValue::Integer((*yes).into()),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => SqlValue::Integer(integer),
            None if numbers::is_integer(&number.to_string()) => {
                return Err(Fault::failed("SQLite has no integers past 64 bits; pass it as text"));
            }
            None => SqlValue::Real(number.as_f64().unwrap_or(f64::NAN)),
        },
        Value::String(text) => SqlValue::Text(text.clone()),
        other => SqlValue::Text(other.to_string()),
    })
}

fn to_json(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(text) => String::from_utf8_lossy(text).into(),
        ValueRef::Blob(bytes) => json!({ "base64": BASE64_STANDARD.encode(bytes) }),
    }
}
