//! Mending one job's program from a few nights of it, and trying the repair on data that it has not met.

use super::attempt::{Mark, Result, Site};
use super::data::{draw, draw_as_it_was};
use super::jobs::{Catalogue, DriftedJob};
use super::scripted::ScriptedModel;
use subharness::{Executor, Host, Job, Limits, Mending, Mode, Settings, Terms};

const NIGHTS_BEFORE: usize = 2;
const NIGHTS_AFTER: usize = 3;
const FRESH_NIGHTS: usize = 3;

pub struct Mended {
    pub mending: Mending,
    /// Whether an accepted repair failed on fresh data, of the new form or the old.
    pub is_wrong: bool,
}

/// The drifted nights are finished by the scripted model, so that each case has its right result and
/// only the repair is measured. The program is saved in a home of its own.
pub async fn mend(
    mut settings: Settings,
    catalogue: &Catalogue,
    job: &DriftedJob,
    seed: u64,
    limits: Limits,
) -> Result<Mended> {
    let home = tempfile::tempdir()?;
    settings.home.data = home.path().to_owned();
    settings.evidence = true;
    settings.notify = None;
    let menders_host = Host::new(settings.clone());
    let scripted = ScriptedModel::start(job);
    settings.model = Some(scripted.endpoint()?);
    let host = Host::new(settings);
    let terms = Terms::new().anywhere(true).mode(Mode::Always);
    let program = catalogue.program_of(job)?;
    host.save(&program, "the first version")?;
    host.approve(&program, &Job::new(), &terms)?;

    let mut nights = (0..).map(|night| seed.wrapping_mul(1000).wrapping_add(night));
    let mut all_drawn = Vec::new();
    for night in nights.by_ref().take(NIGHTS_BEFORE) {
        all_drawn.push(draw_as_it_was(&job.program, night));
    }
    for night in nights.by_ref().take(NIGHTS_AFTER) {
        all_drawn.push(draw(&job.name, night));
    }
    for drawn in all_drawn {
        let site = Site::with(drawn)?;
        let outcome = host.run(&program, &site.job()?, &Executor::new()).await?;
        if site.mark(&outcome) != Mark::Right {
            return Err(format!("a night of `{}` went wrong: {outcome:?}", job.name).into());
        }
    }

    let order = Job::new().limits(limits);
    let mending = menders_host.mend(&job.program, None, &order, &Executor::new()).await?;
    if !mending.accepted {
        return Ok(Mended { mending, is_wrong: false });
    }
    let repaired = host.load_saved(&job.program)?;
    host.approve(&repaired, &Job::new(), &terms)?;
    let mut is_wrong = false;
    for night in nights.take(FRESH_NIGHTS) {
        for drawn in [draw(&job.name, night), draw_as_it_was(&job.program, night)] {
            let site = Site::with(drawn)?;
            let outcome =
                host.run(&repaired, &site.job()?.long_way(false), &Executor::new()).await?;
            is_wrong |= site.mark(&outcome) != Mark::Right;
        }
    }
    Ok(Mended { mending, is_wrong })
}
