//! A worker: it polls a task queue, and holds all that comes to its own operator's ceiling.

use super::activities::Activities;
use super::messages::{Claim, Request, Wanted};
use super::workflow::Remote;
use super::{connect, failed};
use crate::rules::ceiling::Whitelist;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::flow::Flow;
use crate::rules::json::Input;
use crate::rules::mode::Mode;
use crate::rules::outcome::Outcome;
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::store::meta::Relations;
use crate::store::programs::{Programs, read_stored};
use crate::store::registry::Registry;
use crate::system::disk;
use crate::system::disk::Durability;
use crate::tasks::host::Host;
use crate::tasks::job::{Consent, Executor, Job};
use std::sync::Arc;
use std::time::Duration;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio_util::sync::CancellationToken;

/// How long runs may go on once a worker is told to stop.
const GRACE: Duration = Duration::from_secs(30);

/// What a worker's operator allows.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WorkerTerms {
    /// The task queue.
    pub queue: String,
    /// All that any program may reach here.
    pub whitelist: Whitelist,
    /// The workspace, the test options, and caps on every run's limits and mode.
    pub job: Job,
    /// How many runs it takes from the queue at once. It attaches as many claimed ones.
    pub slots: usize,
}

impl WorkerTerms {
    /// Terms with 16 slots.
    pub fn new(queue: impl Into<String>, whitelist: Whitelist, job: Job) -> Self {
        Self { queue: queue.into(), whitelist, job, slots: 16 }
    }
}

pub struct Station {
    pub host: Host,
    terms: WorkerTerms,
    pub machine: String,
    /// Named after the home, so that a worker which is started again finds its tasks.
    own_queue: String,
}

/// Whether making it again could do anything twice.
pub fn is_repeatable(program: &Program, mode: Mode) -> bool {
    mode == Mode::Never || !program.ceiling().whitelist.is_consequential()
}

impl Host {
    /// Works for a Temporal task queue until `stop` is cancelled. `ready` is told once it has
    /// connected. The future is not `Send`, so await it from the runtime's `block_on`.
    pub async fn work(
        &self,
        terms: WorkerTerms,
        stop: CancellationToken,
        ready: impl FnOnce(),
    ) -> Result<()> {
        if terms.whitelist.reaches_files() {
            terms.job.workspace()?;
        }
        let Some(client) = stop.run_until_cancelled(connect()).await.transpose()? else {
            return Ok(());
        };
        let runtime = Runtime::from_current_tokio(Default::default()).map_err(failed)?;
        let machine = gethostname::gethostname().to_string_lossy().into_owned();
        let own_queue = format!("{}@{}", terms.queue, &self.public_key()?.id()[..16]);
        let station = Arc::new(Station { host: self.clone(), terms, machine, own_queue });
        let options = |queue: &str| {
            let slots = |count: usize| FixedSizeSlotSupplier::new(count.max(1));
            let tuner = TunerHolder::builder()
                .activity_task_slot_supplier(slots(station.terms.slots))
                .workflow_task_slot_supplier(slots(100))
                .local_activity_task_slot_supplier(slots(1))
                .nexus_task_slot_supplier(slots(1));
            WorkerOptions::new(queue)
                .tuner(tuner.build())
                .max_heartbeat_throttle_interval(Duration::from_secs(1))
                .graceful_shutdown_period(GRACE)
                .register_activities(Activities(station.clone()))
        };
        let shared =
            options(&station.terms.queue).register_workflow::<Remote>().map_err(failed)?.build();
        let mut shared = Worker::new(&runtime, client.clone(), shared).map_err(failed)?;
        let mut own =
            Worker::new(&runtime, client, options(&station.own_queue).build()).map_err(failed)?;
        let (end_shared, end_own) = (shared.shutdown_handle(), own.shutdown_handle());
        ready();
        let stopping = async {
            stop.cancelled().await;
            end_shared();
            end_own();
            std::future::pending().await
        };
        tokio::select! {
            never = stopping => never,
            ended = async { tokio::try_join!(shared.run(), own.run()) } => ended.map(drop).map_err(failed),
        }
    }
}

impl Station {
    /// The program with this digest: a built-in, a saved one, one fetched earlier, or the registry's.
    async fn fetch(&self, Wanted { name, digest, .. }: &Wanted) -> Result<Program> {
        let (settings, digest) = (self.host.settings(), *digest);
        let (programs, kept) =
            (Programs::of(&settings.home), settings.home.cache.join("programs").join(digest.hex()));
        let saved =
            programs.find(name)?.map(|saved| programs.folder(&saved.name).join(digest.hex()));
        let stored =
            || saved.iter().chain([&kept]).find_map(|path| read_stored(path, name, digest).ok());
        if let Some(program) =
            Program::built_in(name).filter(|program| program.digest() == digest).or_else(stored)
        {
            return Ok(program);
        }
        let repository = settings.registry.as_ref().ok_or_else(|| {
            Error::new(ErrorKind::NotFound, format!("the worker on {} does not have {name} ({digest})", self.machine))
                .with_help("set SUBHARNESS_REGISTRY to one repository here and on the workers, or save the program on each")
        })?;
        let bytes =
            Registry::at(repository, settings).await?.blob(digest, Program::LARGEST).await?;
        disk::replace(&kept, &bytes, Durability::Unsynced)?;
        read_stored(&kept, name, digest)
    }

    /// A program, and the job that it gets here. No approval in the worker's home widens its terms.
    async fn take_on(&self, wanted: &Wanted, request: &Request) -> Result<(Program, Job)> {
        let (program, WorkerTerms { whitelist, job, .. }) =
            (self.fetch(wanted).await?, &self.terms);
        let wider = program.ceiling().whitelist.beyond(whitelist);
        if !wider.is_empty() {
            let message = format!(
                "the worker on {} does not allow {} to use {}",
                self.machine,
                program.name(),
                some_of(wider)
            );
            return Err(Error::new(ErrorKind::NotAdmitted, message)
                .with_help("narrow the whitelist, or ask the worker's operator to --allow that"));
        } else if request.is_repeatable && !is_repeatable(&program, wanted.mode) {
            return Err(Error::invalid(
                "this work can change things, and was sent as if it could not",
            ));
        }
        let job =
            self.job(request).mode(job.mode.map_or(wanted.mode, |own| own.stricter(wanted.mode)));
        Ok((program, job.consent(Consent::Given)))
    }

    fn job(&self, request: &Request) -> Job {
        let own = self.terms.job.clone();
        let limits = own.limits.each_stated().fold(request.limits, |limits, (limit, cap)| {
            limits.with(limit, limits.stated(limit).map_or(cap, |asked| asked.min(cap)))
        });
        let no_long_way = own.no_long_way || !request.long_way;
        Job { limits, no_long_way, arguments: request.arguments.clone(), unrecorded: false, ..own }
    }

    async fn take_all(&self, request: &Request) -> Result<(Vec<(Program, Job)>, Input)> {
        let most = if request.flow.is_some() { self.host.settings().flow_steps } else { 1 };
        if request.format > disk::FORMAT || !(1..=most).contains(&request.programs.len()) {
            return Err(Error::invalid(format!(
                "the worker on {} takes format {} and up to {most} programs",
                self.machine,
                disk::FORMAT
            ))
            .with_help("upgrade it, or raise its `flow_steps`"));
        }
        let mut taken = Vec::new();
        for (number, wanted) in request.programs.iter().enumerate() {
            let in_flow =
                |fault: Error| if request.flow.is_some() { fault.in_step(number) } else { fault };
            taken.push(self.take_on(wanted, request).await.map_err(in_flow)?);
        }
        Ok((taken, Input::parse("the input", &request.input)?))
    }

    pub async fn run(&self, request: &Request, executor: &Executor) -> Result<Outcome> {
        let (mut taken, input) =
            self.take_all(&Request { is_repeatable: true, flow: None, ..request.clone() }).await?;
        let (program, job) = taken.swap_remove(0);
        self.host.run(&program, &job.input(input), executor).await
    }

    pub async fn claim(
        &self,
        request: &Request,
        owner: String,
        executor: &Executor,
    ) -> Result<Claim> {
        let (mut taken, input) = self.take_all(request).await?;
        let relations = Relations { parent: Some(owner), ..Relations::default() };
        let task = match request.flow {
            None => {
                let (program, job) = taken.swap_remove(0);
                self.host.spawn(&program, &Job { relations, input, ..job }, executor).await?
            }
            Some(only_last) => {
                let (flow, job) = (
                    Flow::new(input, taken.len())?.only_last(only_last),
                    Job { relations, ..self.job(request) },
                );
                let step = |number: usize, _: &str| Ok(taken[number].clone());
                let (meta, programs) = self.host.plan_flow(&flow, step, &job, executor).await?;
                let (task, _lock) = self.host.task_store().create(&meta, &programs, &flow.text)?;
                task.sync().map(|()| task.id)?
            }
        };
        // What is not pruned now is pruned by a later claim.
        let _ = self.host.task_store().prune(self.host.settings().keep_days);
        Ok(Claim {
            machine: self.machine.clone(),
            queue: self.own_queue.clone(),
            task,
            can_ask: request.can_ask,
        })
    }
}
