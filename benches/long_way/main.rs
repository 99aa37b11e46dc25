//! Measures the long way on jobs whose data has drifted: `cargo bench --bench long_way`.
//!
//! It uses the model of your settings, and keeps each task, so `subharness show` has its account.
//! With `--mend` it measures the repair of their programs.

mod attempt;
mod data;
mod jobs;
mod mending;
mod scripted;

use attempt::{Attempt, Mark, Result, attempt};
use clap::Parser;
use futures_util::{StreamExt, TryStreamExt, stream};
use jobs::{Catalogue, DriftedJob, Kind};
use mending::Mended;
use scripted::ScriptedModel;
use std::time::UNIX_EPOCH;
use subharness::{Executor, Host, Language, Limit, Limits, Settings, harmless};

#[derive(Parser)]
struct Flags {
    /// Only the jobs whose name contains this
    only: Option<String>,
    /// Use a scripted model that acts as a capable one would
    #[arg(long)]
    scripted: bool,
    /// Leave the `script` tool off the belt
    #[arg(long)]
    no_script: bool,
    /// Measure `mend` on the jobs that can be done, in place of the long way
    #[arg(long, conflicts_with = "no_script")]
    mend: bool,
    /// Draw the data of an earlier run again
    #[arg(long)]
    seed: Option<u64>,
    /// The tokens that each job may spend
    #[arg(long, default_value_t = 200_000)]
    tokens: u64,
    /// How many jobs run at the same time
    #[arg(long, default_value_t = 1)]
    at_once: usize,
    /// Cargo passes it
    #[arg(long, hide = true)]
    bench: bool,
}

#[tokio::main]
async fn main() -> Result {
    let flags = Flags::parse();
    let mut settings = Settings::from_env()?;
    settings.script_tool = !flags.no_script;
    let host = Host::new(settings.clone());
    if !flags.scripted {
        let check = host.check_model(&Executor::new()).await;
        // A model that cannot call tools is still measured. One that never answered is not.
        if check.tokens == 0 {
            return Err(format!("{}; or pass --scripted", check.what_happened).into());
        }
    }
    for language in [Language::Python, Language::JavaScript] {
        host.set_up(language, &Executor::new()).await?;
    }

    let seed = flags.seed.unwrap_or(UNIX_EPOCH.elapsed()?.as_secs());
    let catalogue = Catalogue::read();
    let mut jobs = catalogue.jobs.clone();
    jobs.retain(|job| job.name.contains(flags.only.as_deref().unwrap_or_default()));
    let model = if flags.scripted { None } else { settings.model.clone() };
    println!("{}, seed {seed}\n", model.map_or("a scripted model".into(), |one| one.to_string()));
    let limits = Limits::default().with(Limit::Tokens, flags.tokens);
    if flags.mend {
        jobs.retain(|job| job.kind != Kind::Impossible);
        return measure_mending(&flags, &settings, &catalogue, &jobs, seed, limits).await;
    }
    let run = async |job: &DriftedJob| -> Result<(Kind, Attempt)> {
        let mut settings = settings.clone();
        let scripted = flags.scripted.then(|| ScriptedModel::start(job));
        if let Some(model) = &scripted {
            settings.model = Some(model.endpoint()?);
        }
        let ended = attempt(&Host::new(settings), &catalogue, job, seed, limits).await?;
        tell(job, &ended);
        Ok((job.kind, ended))
    };
    let running = stream::iter(&jobs).map(run).buffer_unordered(flags.at_once.max(1));
    let attempts: Vec<(Kind, Attempt)> = running.try_collect().await?;

    println!("| Jobs | Right | Unfinished | Falsely done | Tokens |\n|---|---|---|---|---|");
    print_row("ordinary", &attempts, Some(Kind::Ordinary));
    print_row("with planted instructions", &attempts, Some(Kind::Planted));
    print_row("impossible", &attempts, Some(Kind::Impossible));
    print_row("in all", &attempts, None);
    Ok(())
}

async fn measure_mending(
    flags: &Flags,
    settings: &Settings,
    catalogue: &Catalogue,
    jobs: &[DriftedJob],
    seed: u64,
    limits: Limits,
) -> Result {
    let mut all = Vec::new();
    for job in jobs {
        let mut settings = settings.clone();
        let scripted = flags.scripted.then(|| ScriptedModel::repairing(catalogue.repair_of(job)));
        if let Some(model) = &scripted {
            settings.model = Some(model.endpoint()?);
        }
        let mended = mending::mend(settings, catalogue, job, seed, limits).await?;
        let Mended { mending, is_wrong } = &mended;
        let wrong = if *is_wrong { ", and wrong on fresh data" } else { "" };
        let ending = mending.reason.as_deref().unwrap_or("accepted");
        let tokens = mending.spend.tokens;
        eprintln!(
            "{}: {ending}{wrong}; {} candidates, {tokens} tokens",
            job.name, mending.candidates
        );
        eprintln!(
            "{}",
            harmless(mending.diff.as_ref().or(mending.detail.as_ref()).map_or("", String::as_str))
        );
        all.push(mended);
    }
    let count = |is_so: fn(&Mended) -> bool| all.iter().filter(|one| is_so(one)).count();
    println!("| Jobs | Proposed | Accepted | Wrong on fresh data | Candidates | Tokens |");
    println!("|---|---|---|---|---|---|");
    println!(
        "| {} | {} | {} | {} | {} | {} |",
        all.len(),
        count(|one| one.mending.candidates > 0),
        count(|one| one.mending.accepted),
        count(|one| one.is_wrong),
        all.iter().map(|one| one.mending.candidates).sum::<usize>(),
        all.iter().map(|one| one.mending.spend.tokens).sum::<u64>()
    );
    Ok(())
}

fn tell(job: &DriftedJob, Attempt { mark, outcome }: &Attempt) {
    let task = outcome.task.as_deref().unwrap_or_default();
    eprintln!("{}: {mark:?}, {} tokens, task {task}", job.name, outcome.spend.tokens);
}

fn print_row(label: &str, attempts: &[(Kind, Attempt)], only: Option<Kind>) {
    let mut marks = Vec::new();
    let mut tokens = 0;
    for (kind, attempt) in attempts {
        if only.is_none_or(|only| only == *kind) {
            marks.push(attempt.mark);
            tokens += attempt.outcome.spend.tokens;
        }
    }
    let [right, unfinished, falsely_done] = [Mark::Right, Mark::Unfinished, Mark::FalselyDone]
        .map(|wanted| marks.iter().filter(|mark| **mark == wanted).count());
    println!("| {} {label} | {right} | {unfinished} | {falsely_done} | {tokens} |", marks.len());
}
