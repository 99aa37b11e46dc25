//! The conformance suite's plain WASI command, which any host can run.

fn main() {
    let input = serde_json::from_reader(std::io::stdin()).expect("steps as JSON");
    match probes::perform(input, |step| step.unknown()) {
        Ok(output) => println!("{output}"),
        Err(_) => std::process::exit(1),
    }
}
