probes::probe!(probes::hosted::mode);
