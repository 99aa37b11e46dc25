//! `sql:PATH`: read-only queries on one SQLite file.

mod calls;
mod query;

pub use calls::Sql;
pub use query::Query;
