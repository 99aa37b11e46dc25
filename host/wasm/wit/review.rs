//! `subharness:host/review`.

use crate::capabilities::model::review::{ModelRestater, RoundTrip, Shape};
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
        let shape = Shape { rows: result.rows, columns: result.columns };
        let restater = ModelRestater { model: &self.capabilities.model, gate: &self.gate };
        let trip = restater.review(&question, &statement, &shape).await;
        let RoundTrip { restatement, agrees, reason, diverged } =
            trip.map_err(|halt| self.trap(halt))?;
        Ok(review::RoundTrip { restatement, agrees, reason, diverged })
    }
}
