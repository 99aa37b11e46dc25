probes::probe!(|step| step.unknown());
