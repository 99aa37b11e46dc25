//! How a worker takes work on: it fetches each program, and holds it to its own operator's ceiling.

use super::messages::{Claim, Request, Wanted, is_repeatable};
use crate::rules::approval::Consent;
use crate::rules::ceiling::Whitelist;
use crate::rules::error::{Error, ErrorKind, Result};
use crate::rules::flow::Flow;
use crate::rules::json::Input;
use crate::rules::outcome::Outcome;
use crate::rules::program::Program;
use crate::rules::text::some_of;
use crate::store::programs::{Programs, read_stored};
use crate::store::registry::Registry;
use crate::store::tasks::meta::Relations;
use crate::system::disk::{self, Durability};
use crate::tasks::executor::Executor;
use crate::tasks::flow::plan::{Planned, plan};
use crate::tasks::job::Job;
use crate::tasks::run;
use crate::tasks::services::Services;
use std::sync::Arc;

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

pub struct Intake {
    pub services: Arc<Services>,
    pub terms: WorkerTerms,
    pub machine: String,
    /// Named after the home, so that a worker which is started again finds its tasks.
    pub own_queue: String,
}

/// A request that this worker's terms allow.
struct Accepted {
    /// Each program, and the job that it gets here.
    work: Vec<(Program, Job)>,
    input: Input,
}

impl Intake {
    /// A whole run that can change nothing.
    pub async fn run(&self, mut request: Request, executor: &Executor) -> Result<Outcome> {
        // This activity may be repeated on any worker, so the request is held to that, whatever it
        // says of itself.
        request.is_repeatable = true;
        request.flow = None;
        let Accepted { mut work, input } = self.accept(&request).await?;
        let (program, job) = work.swap_remove(0);
        run::run(&self.services, &program, &job.input(input), executor).await
    }

    /// Stores the work as a task, whose parent is the workflow that is its `owner`.
    pub async fn claim(
        &self,
        request: &Request,
        owner: String,
        executor: &Executor,
    ) -> Result<Claim> {
        let Accepted { mut work, input } = self.accept(request).await?;
        let relations = Relations { parent: Some(owner), ..Relations::default() };
        let task = match request.flow {
            None => {
                let (program, job) = work.swap_remove(0);
                run::spawn(&self.services, &program, &Job { relations, input, ..job }, executor)
                    .await?
            }
            Some(only_last) => {
                let flow = Flow::new(input, work.len())?.only_last(only_last);
                let job = Job { relations, ..self.job(request) };
                let step = |number: usize, _: &str| Ok(work[number].clone());
                let Planned { meta, programs } =
                    plan(&self.services, &flow, step, &job, executor).await?;
                let (task, _lock) = self.services.tasks().create(&meta, &programs, &flow.text)?;
                task.sync()?;
                task.id
            }
        };
        self.services.prune_tasks();
        Ok(Claim {
            machine: self.machine.clone(),
            queue: self.own_queue.clone(),
            task,
            can_ask: request.can_ask,
        })
    }

    async fn accept(&self, request: &Request) -> Result<Accepted> {
        let is_flow = request.flow.is_some();
        let most = if is_flow { self.services.settings.flow_steps } else { 1 };
        if request.format > disk::FORMAT || !(1..=most).contains(&request.programs.len()) {
            let message = format!(
                "the worker on {} takes format {} and up to {most} programs",
                self.machine,
                disk::FORMAT
            );
            return Err(Error::invalid(message).with_help("upgrade it, or raise its `flow_steps`"));
        }
        let mut work = Vec::new();
        for (number, wanted) in request.programs.iter().enumerate() {
            match self.accept_program(wanted, request).await {
                Ok(accepted) => work.push(accepted),
                Err(error) if is_flow => return Err(error.in_step(number)),
                Err(error) => return Err(error),
            }
        }
        let mut input = Input::parse("the input", &request.input)?;
        if let Some(stdin) = &request.stdin {
            input = input.with_stdin(stdin.clone())?;
        }
        Ok(Accepted { work, input })
    }

    /// No approval in the worker's home widens its terms.
    async fn accept_program(&self, wanted: &Wanted, request: &Request) -> Result<(Program, Job)> {
        let program = self.fetch(wanted).await?;
        // A worker downloads a lock's own wheels from its index, and resolves nothing for a sender.
        program.check_locked()?;
        let wider = program.ceiling().whitelist.beyond(&self.terms.whitelist);
        if !wider.is_empty() {
            let message = format!(
                "the worker on {} does not allow {} to use {}",
                self.machine,
                program.name(),
                some_of(wider)
            );
            let help = "narrow the whitelist, or ask the worker's operator to --allow that";
            return Err(Error::new(ErrorKind::NotAdmitted, message).with_help(help));
        }
        if request.is_repeatable && !is_repeatable(&program, wanted.mode) {
            let message = "this work can change things, and was sent as if it could not";
            return Err(Error::invalid(message));
        }
        let mode = match self.terms.job.mode {
            Some(own) => own.stricter(wanted.mode),
            None => wanted.mode,
        };
        Ok((program, self.job(request).mode(mode).consent(Consent::Given)))
    }

    /// The operator's job, with the lower of each limit that either side states.
    fn job(&self, request: &Request) -> Job {
        let mut job = self.terms.job.clone();
        job.limits = request.limits.lower_of_stated(&job.limits);
        job.no_long_way |= !request.long_way;
        job.arguments = request.arguments.clone();
        job.unrecorded = false;
        job
    }

    /// The program with this digest: a built-in, a saved one, one fetched earlier, or the
    /// registry's.
    async fn fetch(&self, wanted: &Wanted) -> Result<Program> {
        let name = &wanted.name;
        let digest = wanted.digest;
        let settings = &self.services.settings;
        let programs = Programs::of(&settings.home);
        let fetched = settings.home.cache.join("programs").join(digest.hex());
        let mut files = Vec::new();
        if let Some(saved) = programs.find(name)? {
            files.push(programs.folder(&saved.name).join(digest.hex()));
        }
        files.push(fetched.clone());
        if let Some(program) = Program::built_in(name)
            && program.digest() == digest
        {
            return Ok(program);
        }
        for file in files {
            if let Ok(program) = read_stored(&file, name, digest) {
                return Ok(program);
            }
        }

        let Some(repository) = &settings.registry else {
            let message = format!("the worker on {} does not have {name} ({digest})", self.machine);
            let help = "set SUBHARNESS_REGISTRY to one repository here and on the workers, \
                or save the program on each";
            return Err(Error::new(ErrorKind::NotFound, message).with_help(help));
        };
        let registry = Registry::to_pull(repository, settings).await?;
        let bytes = registry.blob(digest, Program::LARGEST).await?;
        disk::replace(&fetched, &bytes, Durability::Unsynced)?;
        read_stored(&fetched, name, digest)
    }
}
