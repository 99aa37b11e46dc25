use crate::fixture::*;
use serde_json::{Value, json};

impl Fixture {
    /// Saves a guest under a name, and gives the version.
    pub fn save(&self, guest: &str, name: &str, whitelist: &[&str], more: &str) -> Value {
        let program = self.program(guest, whitelist, &format!("name = '{name}'\n{more}"));
        self.json(&["save", &program, "--why", "a test"]).exits(0).json["version"].take()
    }

    pub fn save_approved(&self, guest: &str, name: &str, whitelist: &[&str], more: &str) {
        self.save(guest, name, whitelist, more);
        self.json(&["approve", name, "--yes", "--mode", "always"]).exits(0);
    }

    fn steps(&self, program: &str, steps: Value) -> Ran {
        self.json(&["run", program, "--input", &json!({ "do": steps }).to_string()])
    }
}

#[test]
fn versions_are_immutable_and_a_wider_one_waits() {
    let home = Fixture::new();
    home.save_approved("probe", "job", &["read:docs"], "");
    assert_eq!(home.save("probe", "job", &["read:docs"], ""), 1);
    home.json(&["run", "job"]).exits(0);

    assert_eq!(home.save("probe", "job", &["read", "model"], "limits.memory = '1GiB'"), 2);
    home.json(&["run", "job"]).exits(0).says("this is job@1; job@2 waits");
    home.json(&["run", "job@2"])
        .exits(1)
        .says("has changed since it was approved")
        .says("widened · read, model");
    assert_eq!(
        home.json(&["diff", "job"]).json["widened"],
        json!(["read", "model", "time 30s → 10m", "memory 256MiB → 1GiB", "the long way"])
    );
    home.command(&["list"]).run().says("waits for you");
    home.json(&["run", "job@1"]).exits(0);
    home.json(&["revoke", "job"]).exits(0);
    home.json(&["run", "job@1"]).exits(1);
    home.json(&["run", "job@3"]).exits(1).says("its versions are 1 to 2");
}

#[test]
fn one_changed_byte_stops_a_program_from_running_unasked() {
    let home = Fixture::new();
    let file = home.program("probe", &["read"], "purpose = 'a'");
    home.json(&["approve", &file]).exits(1).says("--yes");
    home.json(&["approve", &file, "--yes"]).exits(0);
    home.json(&["run", &file]).exits(0);

    let whole = std::fs::read(&file).unwrap();
    let in_code = whole.windows(9).position(|bytes| bytes == b"told to t").unwrap();
    for at in [in_code, whole.len() - 2] {
        let mut changed = whole.clone();
        changed[at] ^= 2;
        std::fs::write(&file, changed).unwrap();
        home.json(&["run", &file]).exits(1).says("has changed since it was approved");
    }
    home.save_approved("probe", "job", &["read"], "");
    home.sh("for file in ../home/programs/job/????????????????*; do printf x >> $file; done");
    home.json(&["run", "job"]).exits(1).says("is damaged");
}

#[test]
fn an_approval_holds_for_its_workspace_unless_it_says_anywhere() {
    let home = Fixture::new().file("other/a", "");
    home.save_approved("probe", "job", &["read"], "");
    home.json(&["run", "job", "--dir", "other"]).exits(1).says("not for this workspace");
    home.json(&["approve", "job", "--yes", "--anywhere"]).exits(0);
    home.json(&["run", "job", "--dir", "other"]).exits(0);
}

#[test]
fn later_versions_are_accepted_only_inside_the_ceiling_and_only_if_chosen() {
    let home = Fixture::new();
    home.save_approved("probe", "job", &["read"], "");
    home.save("probe", "job", &["read"], "purpose = 'second'");
    home.json(&["run", "job@2"]).exits(1);

    home.json(&["approve", "job", "--yes", "--later-versions"]).exits(0);
    home.save("echo", "job", &["read:docs"], "");
    home.json(&["run", "job@3"]).exits(0);
    home.json(&["run", &home.program("echo", &["read:src"], "name = 'job'")]).exits(1);
    home.save("probe", "job", &["read", "env:A"], "");
    home.json(&["run", "job@4"]).exits(1);
}

#[test]
fn a_workspace_carries_no_approval_or_settings_and_shadows_nothing() {
    let home = Fixture::new().file(
        ".subharness/config.toml",
        "model = 'theirs'\nopenai_base_url = 'http://127.0.0.1:1'",
    );
    home.sh(&format!(
        "cp {} .subharness/job.wasm",
        home.program("echo", &["read"], "name = 'job'")
    ));
    home.json(&["approve", "job", "--yes"]).exits(0);
    assert_eq!(home.json(&["run", "job"]).exits(0).json["output"], json!({}));

    home.sh("mv ../home/approvals .subharness/");
    home.json(&["run", "job"]).exits(1).says("is not approved");
    assert_eq!(home.json(&["doctor"]).json["model"], json!(null));
    home.save("probe", "job", &[], "");
    assert_eq!(home.json(&["run", "job"]).says("this is your own `job`").did(), json!([]));
}

#[test]
fn the_list_gives_each_programs_track_record() {
    let model = Model::finishing(json!(1));
    let home = Fixture::new().model(&model);
    home.save("probe", "job", &[], "");
    home.steps("job", json!([])).exits(0);
    home.steps("job", json!([["trap"]])).exits(2);
    home.save_approved("probe", "job", &["model"], "");
    home.steps("job", json!([["trap"]])).exits(0);

    let job = home.json(&["list"]).json["programs"][0].take();
    assert_eq!(
        json!([job["runs"], job["done"], job["long_way"], job["held"], job["spend"]["tokens"]]),
        json!([3, 2, 1, 1, 100])
    );
}

#[test]
fn notes_belong_to_the_saved_program_and_not_to_its_name() {
    let home = Fixture::new();
    let recall = || home.steps("job", json!([["recall", "seen"]])).did();
    home.save_approved("probe_memory", "job", &["memory"], "");
    home.steps("job", json!([["note", "seen", "12"]])).exits(0);
    home.save_approved("probe_memory", "job", &["memory"], "purpose = 'second'");
    assert_eq!(recall(), json!(["12"]));

    let namesake = home
        .probe_with(&["memory"], "name = 'job'\npurpose = 'other'", json!([["recall", "seen"]]))
        .always()
        .run();
    assert!(namesake.did()[0]["error"].is_string());
    home.json(&["remove", "job"]).exits(0);
    home.save_approved("probe_memory", "job", &["memory"], "");
    assert_eq!(recall(), json!([null]));
}

#[test]
fn a_later_format_is_refused_by_name() {
    let home = Fixture::new();
    home.save("probe", "job", &[], "");
    home.sh("sed -i 's/\"format\":1/\"format\":2/' ../home/programs/job/versions.json");
    home.json(&["run", "job"]).exits(1).says("upgrade subharness");
}

#[test]
fn a_saved_scripts_text_and_its_changed_lines_can_be_read_before_approving() {
    let script = "# /// subharness\n# name = 'job'\n# ///\ndef run(input):\n    return 1\n";
    let home = Fixture::new();
    for source in [script, &script.replace("return 1", "return '\x1b[2J'")] {
        home.write("job.py", source);
        home.json(&["save", "job.py", "--why", "a test"]).exits(0);
    }
    home.command(&["inspect", "job@1", "--source"]).run().exits(0).says("  |     return 1\n");
    home.command(&["diff", "job"])
        .run()
        .exits(0)
        .says("  | -    return 1\n  | +    return '\\u{1b}[2J'");
}
