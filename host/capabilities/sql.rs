//! Read-only queries on one SQLite file.

use super::files::workspace::Workspace;
use crate::gate::budget::Budget;
use crate::gate::fault::Fault;
use crate::rules::limits::Limit;
use crate::rules::path::WorkPath;
use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit as SqlLimit;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};
use std::io::Read;
use std::sync::Arc;

/// SQLite has one heap for the whole process, and sorts there since it may write no temporary file.
const HEAP: u64 = 512 << 20;
const LONGEST_STATEMENT: i32 = 100_000;

pub struct Table {
    pub columns: Vec<String>,
    /// A JSON array of arrays, if the values were asked for.
    pub rows: String,
    pub count: u64,
}

pub struct Query {
    pub path: WorkPath,
    pub statement: String,
    pub parameters: Vec<Value>,
    pub keep_values: bool,
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        Self::Failed(crate::rules::text::shorten(&error.to_string(), 500).into())
    }
}

fn open(workspace: &Workspace, path: &WorkPath, budget: &Arc<Budget>) -> Result<Connection, Fault> {
    let mut header = Vec::new();
    workspace.real.open(path, rustix::fs::OFlags::RDONLY)?.0.take(20).read_to_end(&mut header)?;
    let file = workspace.absolute(path);
    let mut url = url::Url::from_file_path(&file)
        .map_err(|()| Fault::Failed(format!("{path} cannot be opened")))?;
    // Even a reader makes a WAL database's side files if they are missing. With no log, the main
    // file is the whole database.
    let has_log = std::fs::exists(format!("{}-wal", file.display()))?;
    url.set_query(Some(if header.get(18) == Some(&2) && !has_log {
        "immutable=1"
    } else {
        "readonly_shm=1"
    }));
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
        | OpenFlags::SQLITE_OPEN_URI
        | OpenFlags::SQLITE_OPEN_NOFOLLOW;
    let mut database = Connection::open_with_flags(url.as_str(), flags)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    database.busy_timeout(budget.time_left().min(std::time::Duration::from_secs(2)))?;
    database.execute_batch(&format!(
        "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON; PRAGMA hard_heap_limit = {HEAP}"
    ))?;
    database.set_limit(SqlLimit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(SqlLimit::SQLITE_LIMIT_SQL_LENGTH, LONGEST_STATEMENT)?;
    database.set_limit(
        SqlLimit::SQLITE_LIMIT_LENGTH,
        i32::try_from(budget.limits.get(Limit::Response)).unwrap_or(i32::MAX).max(1 << 20),
    )?;
    database.authorizer(Some(|context: AuthContext<'_>| match context.action {
        AuthAction::Select
        | AuthAction::Read { .. }
        | AuthAction::Function { .. }
        | AuthAction::Recursive => Authorization::Allow,
        AuthAction::Pragma {
            pragma_name:
                "table_info" | "table_xinfo" | "table_list" | "index_list" | "foreign_key_list"
                | "data_version",
            ..
        } => Authorization::Allow,
        _ => Authorization::Deny,
    }))?;
    let budget = budget.clone();
    database.progress_handler(1000, Some(move || budget.check().is_err()))?;
    Ok(database)
}

/// Blocks until the statement ends or the run does.
pub fn query(workspace: &Workspace, query: &Query, budget: &Arc<Budget>) -> Result<Table, Fault> {
    let table = rows(&open(workspace, &query.path, budget)?, query, budget);
    budget.check()?;
    table
}

fn rows(database: &Connection, query: &Query, budget: &Budget) -> Result<Table, Fault> {
    let mut statement = database.prepare(&query.statement)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(Fault::Failed("only a statement that reads rows can be run".into()));
    }
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let mut found =
        statement.query(rusqlite::params_from_iter(query.parameters.iter().map(to_sql)))?;
    let (mut rows, mut count) = (String::from("["), 0);
    while let Some(row) = found.next()? {
        count += 1;
        if query.keep_values {
            rows += if count == 1 { "[" } else { ",[" };
            for index in 0..columns.len() {
                rows += if index == 0 { "" } else { "," };
                rows += &to_json(row.get_ref(index)?).to_string();
                budget.fit(Limit::Response, rows.len())?;
            }
            rows += "]";
        }
    }
    Ok(Table { columns, rows: rows + "]", count })
}

fn to_sql(value: &Value) -> SqlValue {
    match value {
        Value::Null => SqlValue::Null,
        Value::Bool(yes) => SqlValue::Integer((*yes).into()),
        Value::Number(number) => number
            .as_i64()
            .map_or_else(|| SqlValue::Real(number.as_f64().unwrap_or(f64::NAN)), SqlValue::Integer),
        Value::String(text) => SqlValue::Text(text.clone()),
        other => SqlValue::Text(other.to_string()),
    }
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
