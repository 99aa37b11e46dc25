probes::probe!(|step| match step.text(0) {
    "call" => Ok(subharness::programs::call(step.text(1), &step.0[2])?),
    _ => step.unknown(),
});
