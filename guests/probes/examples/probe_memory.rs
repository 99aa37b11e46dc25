use subharness::memory;

probes::probe!(|step| match step.text(0) {
    "recall" => Ok(memory::get(step.text(1))?.into()),
    "note" => Ok(memory::set(step.text(1), step.text(2))?.into()),
    "keys" => Ok(memory::keys()?.into()),
    _ => step.unknown(),
});
