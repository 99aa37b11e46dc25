probes::probe!(probes::hosted::memory);
