//! `subharness:host/sql`.

use crate::wasm::bindings::sql;
use crate::wasm::bindings::types::CallError;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl sql::Host for Guest {
    async fn query(
        &mut self,
        database: String,
        statement: String,
        parameters: String,
    ) -> Result<Result<sql::Table, CallError>> {
        let table =
            self.capabilities.sql.query(&self.gate, &database, &statement, &parameters).await;
        self.answer(table.map(|table| sql::Table { columns: table.columns, rows: table.rows }))
    }
}
