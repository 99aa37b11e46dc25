probes::probe!(probes::hosted::ask);
