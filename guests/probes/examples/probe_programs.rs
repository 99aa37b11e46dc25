probes::probe!(probes::hosted::call);
