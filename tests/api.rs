//! What makes the Rust API easy to use: its modules, builders, errors and `Debug`.

use crate::fixture::*;
use serde_json::json;
use std::error::Error as _;
use subharness::approvals::{Answer, Approver, Mode, Question, Terms};
use subharness::ceilings::{Entry, Limit, Site, WorkPath};
use subharness::errors::ErrorKind;
use subharness::programs::{Digest, Language, Program};
use subharness::runs::{Executor, Job, Stop};
use subharness::settings::{Endpoint, Home, Protocol, Settings};
use subharness::verdicts::{Leniency, TestOptions};
use subharness::{Host, async_trait};

#[derive(Clone)]
struct Says(Answer);

#[async_trait]
impl Approver for Says {
    async fn approve(&self, _: Question<'_>) -> Option<Answer> {
        Some(self.0)
    }
}

#[tokio::test]
async fn one_approver_is_enough_to_supply_a_person() {
    let home = Fixture::new();
    let host = home.host();
    let program = Program::read(home.program("probe", &["write"], "")).unwrap();
    let job = Job::new().dir(home.path("")).input(json!({ "do": [["write", "made", "x"]] }));

    let refused = host.run(&program, &job, &Executor::new().person(Says(Answer::No))).await;
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::NotApproved);
    assert!(!home.has("made"));

    let allowed = host.run(&program, &job, &Executor::new().person(Says(Answer::Yes))).await;
    assert_eq!(allowed.unwrap().stop, Stop::Done);
    assert_eq!(home.read("made"), "x");
}

#[test]
fn text_parses_with_an_error_that_the_question_mark_can_pass_on() {
    fn entry(text: &str) -> Result<Entry, Box<dyn std::error::Error + Send + Sync>> {
        Ok(Entry::try_from(text)?)
    }

    assert_eq!(entry("bash").unwrap(), Entry::Shell);
    assert_eq!(entry("shell").unwrap_err().to_string(), "shell".parse::<Entry>().unwrap_err());
    for error in [
        Digest::try_from("sha256:short").unwrap_err(),
        Language::try_from("cobol").unwrap_err(),
        Limit::try_from("speed").unwrap_err(),
        Mode::try_from("sometimes").unwrap_err(),
        Site::try_from("").unwrap_err(),
        WorkPath::try_from("../outside").unwrap_err(),
    ] {
        assert_eq!(error.kind(), ErrorKind::Invalid, "{error}");
    }
}

#[test]
fn an_error_keeps_the_one_that_caused_it() {
    let home = Fixture::new().file("file", "");

    let error = subharness::Input::read(home.path("file/input.json")).unwrap_err();

    let cause = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(cause.kind(), std::io::ErrorKind::NotADirectory);
}

#[test]
fn a_hosts_debug_names_its_settings_and_shows_no_credential() {
    let mut settings = Settings::new(Home::at("home"));
    let address = "http://127.0.0.1:1/hidden-path";
    settings.model =
        Some(Endpoint::new(Protocol::OpenAi, address, "small", Some("hidden-key")).unwrap());
    settings.variables.insert("TOKEN".into(), "hidden-value".into());

    let shown = format!("{:?} {:?}", Host::new(settings), Executor::new());

    assert!(shown.contains("small") && shown.contains("TOKEN"), "{shown}");
    assert!(!shown.contains("hidden"), "{shown}");
}

#[test]
fn each_builder_sets_its_own_field_and_no_other() {
    let terms = Terms::new().mode(Mode::Never).anywhere(true);
    assert_eq!(terms.mode, Some(Mode::Never));
    assert!(terms.anywhere);
    assert!(!terms.later_versions);

    let leniency = Leniency::new().changed_tests(true);
    assert!(leniency.changed_tests);
    assert!(!leniency.unconfined);

    let options = TestOptions::new().network(true).command("make check");
    assert!(options.network);
    assert!(!options.allow_changes);
    assert_eq!(options.command.as_deref(), Some("make check"));
}
