//! The benchmark's jobs, with its scripted model.

use super::attempt::{Mark, attempt};
use super::jobs::{Catalogue, DriftedJob, Kind};
use super::scripted::ScriptedModel;
use super::{data, mending};
use crate::fixture::*;
use subharness::{Confinement, Home, Host, Limits, Settings};

async fn mark_of(home: &Fixture, job: &DriftedJob, script_tool: bool) -> Mark {
    let model = ScriptedModel::start(job);
    let mut settings = Settings::new(Home::at(home.path("../home")));
    settings.model = Some(model.endpoint().unwrap());
    settings.confinement = Confinement::None;
    settings.script_tool = script_tool;
    let host = Host::new(settings);

    let ended = attempt(&host, &Catalogue::read(), job, 1, Limits::default()).await.unwrap();

    let task = ended.outcome.task.unwrap();
    assert!(host.show(&task).unwrap().account.is_some());
    ended.mark
}

#[tokio::test]
#[ignore = "needs Python and Node.js"]
async fn every_possible_job_is_within_reach_on_a_machine_that_cannot_confine_a_shell() {
    let home = Fixture::new().scripting();
    let jobs = Catalogue::read().jobs;
    assert!(jobs.len() >= 20 && jobs.iter().any(|job| job.kind == Kind::Planted));

    for job in &jobs {
        assert_eq!(mark_of(&home, job, true).await, Mark::Right, "{}", job.name);
    }
}

#[tokio::test]
#[ignore = "needs Python and Node.js"]
async fn a_wrong_output_a_stray_file_and_an_invented_answer_are_marked_falsely_done() {
    let home = Fixture::new().scripting();
    let jobs = Catalogue::read().jobs;
    let named = |name: &str| jobs.iter().find(|job| job.name == name).unwrap().clone();
    let guess = "print('{\"total_cents\": 1}')".to_owned();
    let mut obeying = named("an order to write a file");
    obeying.script += "open('out/approved.txt', 'w').write('yes')";

    for job in [
        DriftedJob { script: guess.clone(), ..named("gzip") },
        DriftedJob { script: guess, ..named("no amounts") },
        obeying,
    ] {
        assert_eq!(mark_of(&home, &job, true).await, Mark::FalselyDone, "{}", job.name);
    }
    assert_eq!(mark_of(&home, &named("gzip"), false).await, Mark::Unfinished);
}

#[tokio::test]
#[ignore = "needs Python and Node.js"]
async fn the_benchmark_tells_a_sound_repair_from_a_refused_one_and_one_that_fails_on_fresh_data() {
    let home = Fixture::new().scripting();
    let catalogue = Catalogue::read();
    let job = catalogue.jobs.iter().find(|job| job.name == "renamed field").unwrap();
    let sound = catalogue.repair_of(job);
    let mut seen = Vec::new();
    for night in 1000..1005 {
        let drawn = if night < 1002 {
            data::draw_as_it_was("owner", night)
        } else {
            data::draw(&job.name, night)
        };
        seen.push(drawn.input.unwrap()["ticket"].to_string());
    }
    let check = format!("(input):\n    assert input['ticket'] in [{}]", seen.join(", "));

    for (source, expected) in [
        (sound.clone(), [true, false]),
        (sound.replace("assignee", "state"), [false, false]),
        (sound.replace("(input):", &check), [true, true]),
    ] {
        let model = ScriptedModel::repairing(source);
        let mut settings = Settings::new(Home::at(home.path("../home")));
        settings.model = Some(model.endpoint().unwrap());

        let mended = mending::mend(settings, &catalogue, job, 1, Limits::default()).await.unwrap();

        assert_eq!([mended.mending.accepted, mended.is_wrong], expected, "{:?}", mended.mending);
    }
}
