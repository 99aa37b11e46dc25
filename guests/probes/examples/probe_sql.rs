probes::probe!(probes::hosted::sql);
