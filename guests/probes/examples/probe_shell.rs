use subharness::{json, shell};

probes::probe!(|step| match step.text(0) {
    "sh" => {
        let shell::Finished { status, stdout, stderr, cut } = match step.0[2].as_str() {
            Some(input) => shell::run_with_input(step.text(1), input)?,
            None => shell::run(step.text(1))?,
        };
        Ok(json!({ "status": status, "stdout": stdout, "stderr": stderr, "cut": cut }))
    }
    _ => step.unknown(),
});
