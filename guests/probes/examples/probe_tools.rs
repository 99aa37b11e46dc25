probes::probe!(probes::hosted::tool);
