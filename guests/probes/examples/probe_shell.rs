probes::probe!(probes::hosted::shell);
