probes::probe!(probes::hosted::model);
