probes::probe!(|step| match step.text(0) {
    "model" => Ok(subharness::model::ask(step.text(1))?.into()),
    _ => step.unknown(),
});
