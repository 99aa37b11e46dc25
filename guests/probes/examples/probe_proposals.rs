mod proposals;

probes::probe!(proposals::act);
