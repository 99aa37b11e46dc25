//! Evidence, `mend`, versions that wait, and what a person finds the morning after.

mod evidence;
mod judging;
mod morning;
mod nights;
mod versions;

use crate::fixture::*;
use serde_json::{Value, json};

pub fn script(whitelist: &[&str], body: &str) -> String {
    let whitelist = json!(whitelist);
    format!(
        "# /// subharness\n# name = 'job'\n# purpose = 'Add up.'\n# whitelist = {whitelist}\n# ///\n{body}\n"
    )
}

/// The file holds a number, which will come to have a `$` before it.
pub const READS: &str = "def run(input):\n    return int(open('data/n').read())";
pub const MENDED: &str = "def run(input):\n    return int(open('data/n').read().lstrip('$'))";

impl Fixture {
    pub fn with_job(self, whitelist: &[&str], body: &str) -> Self {
        let home = self.scripting().file("../job.py", script(whitelist, body));
        home.json(&["save", "../job.py", "--why", "a test"]).exits(0);
        home.json(&["approve", "job", "--yes", "--mode", "always"]).exits(0);
        home
    }

    pub fn night(&self, number: &str) -> Ran {
        self.write("data/n", number);
        self.json(&["run", "job"])
    }

    /// A night that is held, and is then given the output to expect.
    pub fn drifted_night(&self, number: &str, output: Value) {
        self.night(number).exits(2);
        self.expect(output);
    }

    pub fn expect(&self, output: Value) {
        self.json(&["evidence", "job", "--case", "last", "--expect", &output.to_string()]).exits(0);
    }

    pub fn mend_with(&self, body: &str) -> Ran {
        self.write("../fix.py", body);
        self.json(&["mend", "job", "--candidate", "../fix.py"])
    }

    pub fn cases(&self) -> Vec<Value> {
        self.json(&["evidence", "job"]).exits(0).json["cases"].as_array().unwrap().clone()
    }
}
