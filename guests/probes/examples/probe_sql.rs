probes::probe!(|step| match step.text(0) {
    "sql" => {
        let parameters = step.0[3].as_array().cloned().unwrap_or_default();
        Ok(subharness::sql::query(step.text(1), step.text(2), &parameters)?.rows.into())
    }
    _ => step.unknown(),
});
