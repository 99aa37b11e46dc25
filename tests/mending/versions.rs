//! Which version a name runs.

use crate::fixture::*;
use crate::python::index::{Wheel, with_index};
use serde_json::{Value, json};

impl Fixture {
    /// Saves a version of `job` that can change files, and gives its digest.
    fn version(&self, purpose: &str, flags: &[&str]) -> Value {
        let program =
            self.program("echo", &["write:out"], &format!("name = 'job'\npurpose = '{purpose}'"));
        let saved =
            self.command(&["save", &program, "--why", "a test", "--json"]).with(flags).run();
        saved.exits(0).json["digest"].take()
    }

    fn approve_job(&self, flags: &[&str]) -> Ran {
        self.command(&["approve", "job", "--yes", "--json"]).with(flags).run().exits(0)
    }

    /// The digest of what `run job` runs.
    fn runs(&self, flags: &[&str]) -> Value {
        self.command(&["run", "job", "--json"]).with(flags).run().exits(0);
        self.json(&["show", "last"]).json["digest"].take()
    }
}

#[test]
fn the_approved_version_runs_while_a_later_one_waits() {
    let home =
        Fixture::new().saved("caller", "probe_programs", &["call:job", "write:out"], "always");
    let first = home.version("one", &[]);
    home.approve_job(&["--mode", "always"]);
    let own = home.version("two", &[]);
    home.version("three", &["--propose"]);

    assert_eq!(home.runs(&[]), first);
    assert_eq!(home.runs(&["--yes", "--approve", "always"]), own);
    let calling = json!({ "do": [["call", "job", {}]] }).to_string();
    assert_eq!(home.json(&["run", "caller", "--input", &calling]).did(), json!([{}]));
    home.command(&["flow", "-"]).stdin(r#"[{"subject": "job", "input": {}}]"#).run().exits(0);
    let tools = Mcp::start(&home, &[]).programs();
    assert!(tools.iter().any(|tool| tool["description"].as_str().unwrap().starts_with("one")));
    let listed = home.json(&["list"]).json["programs"][1].take();
    assert_eq!(json!([listed["in_use"], listed["waiting"]]), json!([1, [2, 3]]));
    home.command(&["list"]).run().says("mode always; job@3 waits for you");
}

#[test]
fn a_rejected_version_is_passed_over_until_a_person_approves_it_by_number() {
    let home = Fixture::new();
    let first = home.version("one", &[]);
    home.approve_job(&["--mode", "always"]);
    let second = home.version("two", &["--propose"]);

    home.json(&["reject", "job@1"]).exits(1).says("subharness rollback job");
    home.json(&["reject", "job@3"]).exits(1).says("its versions are 1 to 2");
    assert_eq!(home.json(&["reject", "job@2"]).exits(0).json["version"], 1);

    home.json(&["reject", "job"]).exits(1).says("no version of job waits");
    assert_eq!(home.approve_job(&[]).json["digest"], first);
    assert!(!home.json(&["run", "job"]).exits(0).stderr.contains("waits"));
    home.json(&["approve", "job@2", "--yes"]).exits(0);
    assert_eq!(home.runs(&[]), second);
}

#[test]
fn rollback_goes_back_one_approved_version_at_a_time() {
    let home = Fixture::new();
    let first = home.version("one", &[]);
    home.approve_job(&["--mode", "always"]);
    let second = home.version("two", &[]);
    home.approve_job(&["--later-versions"]);
    home.version("never approved", &["--propose"]);
    let fourth = home.version("four", &[]);
    assert_eq!(home.runs(&[]), fourth);

    assert_eq!(home.json(&["rollback", "job"]).exits(0).json["version"], 2);
    assert_eq!(home.runs(&[]), second);
    home.json(&["run", "job@4"]).exits(1);
    home.json(&["rollback", "job"]).exits(0);
    assert_eq!(home.runs(&[]), first);
    home.json(&["rollback", "job"]).exits(1).says("no version that was approved before");
    assert_eq!(home.runs(&[]), first);
}

#[test]
fn revoking_the_version_in_use_starts_no_older_one() {
    let home = Fixture::new();
    for purpose in ["one", "two"] {
        home.version(purpose, &[]);
        home.approve_job(&["--mode", "always"]);
    }

    home.version("never approved", &[]);
    home.json(&["revoke", "job@3"]).exits(0);
    home.json(&["run", "job"]).exits(0);

    home.json(&["revoke", "job@2"]).exits(0);

    home.json(&["run", "job"]).exits(1);
    home.json(&["run", "job@1"]).exits(0);
}

#[test]
fn a_new_version_keeps_the_mode_and_each_workspace_keeps_its_own_version() {
    let home = Fixture::new().file("other/a", "");
    let first = home.version("one", &[]);
    home.approve_job(&["--mode", "always"]);
    let second = home.version("two", &["--propose"]);

    let elsewhere = home.approve_job(&["--dir", "other"]).says("the earlier version still runs in");
    assert_eq!(elsewhere.json["mode"], json!(null));
    assert_eq!(home.runs(&[]), first);
    assert_eq!(home.runs(&["--dir", "other", "--approve", "always"]), second);

    assert_eq!(home.approve_job(&[]).says("made without asking you").json["mode"], "always");
    assert_eq!(home.runs(&[]), second);
}

#[test]
#[ignore = "needs Python and Node.js"]
fn at_a_terminal_approve_shows_the_source_or_the_diff_and_asks_for_the_mode() {
    let home =
        Fixture::new().scripting().file("../job.py", super::script(&["write:data"], super::READS));
    home.json(&["save", "../job.py", "--why", "a test"]).exits(0);
    let approve = || home.command(&["approve", "job", "--json"]).at_terminal().choose("y");

    let first =
        approve().answer("mode [prompt]: ", "sometimes\n").answer("mode [prompt]: ", "always\n");
    assert_eq!(first.finish().exits(0).says("  | def run(input):").json["mode"], "always");

    home.night("1").exits(0);
    home.drifted_night("$2", json!(2));
    home.mend_with(super::MENDED).exits(0);
    let second = approve().answer("mode [always]: ", "\n").finish().exits(0);
    let second = second.says("  | +    return int(").says("does not show that the repair is right");
    assert_eq!(second.json["mode"], "always");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn locking_a_proposal_of_old_code_does_not_bring_that_back_into_use() {
    let home = with_index(Fixture::new().scripting());
    Wheel::of("tool", &[("tool.py", "")]).publish(&home);
    let write = |number: u32| {
        let source = super::script(&["read:data"], &format!("def run(input): return {number}"));
        home.write("job.py", source.replace("# ///\n", "# packages = ['tool']\n# ///\n"));
        home.read("job.py")
    };
    let old = write(1);
    for number in [1, 2] {
        write(number);
        home.json(&["save", "job.py", "--why", "a test"]).exits(0);
        home.json(&["approve", "job", "--yes"]).exits(0);
    }

    let mut client = Mcp::start(&home, &[]);
    let proposal = json!({ "language": "python", "source": old, "why": "a test" });
    let number = client.call("subharness_propose", proposal)["structuredContent"]["version"].take();
    client.call(
        "subharness_flow",
        json!({ "steps": [{ "subject": format!("job@{number}"), "input": {} }] }),
    );

    assert_eq!(
        home.json(&["list"]).json["programs"][0]["versions"][number.as_u64().unwrap() as usize]["standing"],
        "proposed"
    );
    assert_eq!(home.json(&["run", "job"]).exits(0).json["output"], 2);
}
