probes::probe!(|step| match step.text(0) {
    "tool" => Ok(subharness::tools::call(step.text(1), step.text(2), &step.0[3])?),
    _ => step.unknown(),
});
