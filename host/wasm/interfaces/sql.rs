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
        let table = self.gate.sql(&database, statement, parameters).await;
        self.gate.answer(table.map(|table| sql::Table { columns: table.columns, rows: table.rows }))
    }
}
