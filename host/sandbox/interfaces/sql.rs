use crate::sandbox::bindings::sql;
use crate::sandbox::bindings::types::CallError;
use crate::sandbox::guest::Guest;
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
