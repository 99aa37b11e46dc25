probes::probe!(|step| match step.text(0) {
    "ask" => Ok(subharness::ask(step.text(1), step.0[2].as_str())?.into()),
    _ => step.unknown(),
});
