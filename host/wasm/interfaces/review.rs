use crate::capabilities::review::{RoundTrip, Shape};
use crate::wasm::bindings::review;
use crate::wasm::guest::Guest;
use wasmtime::Result;

impl review::Host for Guest {
    async fn check(
        &mut self,
        question: String,
        statement: String,
        result: review::Shape,
    ) -> Result<review::RoundTrip> {
        let trip = self
            .gate
            .review(&question, &statement, &Shape { rows: result.rows, columns: result.columns })
            .await;
        let RoundTrip { restatement, agrees, reason, diverged } =
            trip.map_err(|halt| self.gate.trap(halt))?;
        Ok(review::RoundTrip { restatement, agrees, reason, diverged })
    }
}
