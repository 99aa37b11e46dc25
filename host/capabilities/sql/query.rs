//! Running one statement. SQLite cannot be interrupted inside a function such as `instr`, so this is
//! work for a subprocess.

use crate::rules::text::shorten;
use crate::rules::{json, numbers};
use crate::system::subprocess::Work;
use base64::prelude::{BASE64_STANDARD, Engine};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit as SqlLimit;
use rusqlite::types::{Value as SqlValue, ValueRef};
use rusqlite::{Connection, OpenFlags};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::time::Duration;
use tokio_util::sync::CancellationToken;
use url::Url;

/// SQLite has one heap for the whole process, and sorts there since it may write no temporary file.
const HEAP: u64 = 512 << 20;
/// The heap, and the largest result on its way out.
pub const MEMORY: u64 = 3 << 30;
pub const LONGEST_STATEMENT: usize = 100_000;
const READING_PRAGMAS: [&str; 6] =
    ["table_info", "table_xinfo", "table_list", "index_list", "foreign_key_list", "data_version"];

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

#[derive(Serialize, Deserialize)]
pub struct Query {
    pub(super) url: Url,
    pub(super) statement: String,
    /// A JSON array.
    pub(super) parameters: String,
    pub(super) wanted: Wanted,
    pub(super) largest_result: usize,
    pub(super) wait_for_a_lock: Duration,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Wanted {
    Values,
    OnlyTheCount,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    Table(Table),
    TooLarge,
}

#[derive(Serialize, Deserialize)]
pub struct Table {
    pub columns: Vec<String>,
    /// A JSON array of arrays, if the values were asked for.
    pub rows: String,
    pub count: u64,
}

impl Work for Query {
    const NAME: &str = "sql";

    fn perform(self, _: &[u8], stop: &CancellationToken) -> Result<Vec<u8>, String> {
        let answer = || -> Result<Vec<u8>> {
            let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
                | OpenFlags::SQLITE_OPEN_URI
                | OpenFlags::SQLITE_OPEN_NOFOLLOW;
            let mut database = Connection::open_with_flags(self.url.as_str(), flags)?;
            restrict(&mut database, &self, stop.clone())?;
            Ok(serde_json::to_vec(&read_rows(&database, &self)?)?)
        };
        answer().map_err(|why| shorten(&why.to_string(), 500).into_owned())
    }
}

/// Keeps a connection to reading its one file.
fn restrict(database: &mut Connection, query: &Query, stop: CancellationToken) -> Result<()> {
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    database.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    database.busy_timeout(query.wait_for_a_lock)?;
    database.execute_batch(&format!(
        "PRAGMA temp_store = MEMORY; PRAGMA query_only = ON; PRAGMA hard_heap_limit = {HEAP}"
    ))?;
    let longest_value = i32::try_from(query.largest_result).unwrap_or(i32::MAX);
    database.set_limit(SqlLimit::SQLITE_LIMIT_ATTACHED, 0)?;
    database.set_limit(SqlLimit::SQLITE_LIMIT_SQL_LENGTH, LONGEST_STATEMENT as i32)?;
    database.set_limit(SqlLimit::SQLITE_LIMIT_LENGTH, longest_value.max(1 << 20))?;
    database.authorizer(Some(allow_only_reading))?;
    database.progress_handler(1000, Some(move || stop.is_cancelled()))?;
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

fn read_rows(database: &Connection, query: &Query) -> Result<Answer> {
    let mut statement = database.prepare(&query.statement)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err("only a statement that reads rows can be run".into());
    }
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let mut parameters = Vec::new();
    for value in &json::parse::<Vec<Value>>("the parameters", &query.parameters)? {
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
            if rows.len() > query.largest_result {
                return Ok(Answer::TooLarge);
            }
        }
        rows += "]";
    }
    rows += "]";
    Ok(Answer::Table(Table { columns, rows, count }))
}

fn to_sql(value: &Value) -> Result<SqlValue> {
    Ok(match value {
        Value::Null => SqlValue::Null,
        Value::Bool(yes) => SqlValue::Integer((*yes).into()),
        Value::Number(number) => match number.as_i64() {
            Some(integer) => SqlValue::Integer(integer),
            None if numbers::is_integer(&number.to_string()) => {
                return Err("SQLite has no integers past 64 bits; pass it as text".into());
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
