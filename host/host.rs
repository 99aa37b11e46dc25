//! [`Host`]: where the library is entered. Each method only hands its work to the module that does it.

use crate::authoring::adopt::{Adoption, adopt};
use crate::authoring::case::Case;
use crate::authoring::doctor::{Diagnosis, doctor};
use crate::authoring::trial::{Trial, try_case};
use crate::authoring::{case_of_task, invoking, projects};
use crate::builders::sdk;
use crate::capabilities::model::review::{RoundTrip, Shape};
use crate::rules::admission::{self, Role};
use crate::rules::approval::Approval;
use crate::rules::card::{Card, Provenance};
use crate::rules::ceiling::Whitelist;
use crate::rules::confinement::Confinement;
use crate::rules::difference::Difference;
use crate::rules::digest::Digest;
use crate::rules::error::{Error, Result};
use crate::rules::flow::Flow;
use crate::rules::language::Language;
use crate::rules::limits::Limits;
use crate::rules::outcome::Outcome;
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::repair::Repair;
use crate::rules::requirement::Requirement;
use crate::store::catalogue::Catalogue;
use crate::store::evidence::Evidence;
use crate::store::home::Home;
use crate::store::keys::{Key, PublicKey};
use crate::store::listing::{self, SavedProgram};
use crate::store::programs::Version;
use crate::store::settings::Settings;
use crate::store::statement::Statement;
use crate::store::tasks::{TaskFilter, TaskSummary};
use crate::store::versions::{SetAside, Versions};
use crate::store::{load, locks, sharing};
use crate::system::threads::on_own_thread;
use crate::tasks::backends::LiveBackends;
use crate::tasks::consent::{self, Approved, Terms};
use crate::tasks::executor::Executor;
use crate::tasks::job::Job;
use crate::tasks::mend::evidence::{self, CaseDetails};
use crate::tasks::mend::repair::{Mending, mend};
use crate::tasks::model_check::{ModelCheck, check_model};
use crate::tasks::outside_tools::{OutsideTool, describe_all};
#[cfg(feature = "worker")]
use crate::tasks::remote::{self, OpenQuestion, WorkerTerms, sender::Sender};
use crate::tasks::replay::{Replay, replay};
use crate::tasks::services::Services;
use crate::tasks::show::{self, TaskReport};
use crate::tasks::statements::{self, Leniency};
use crate::tasks::stored_changes::{FileReport, diff_of};
use crate::tasks::verify::{Verification, verify};
use crate::tasks::{apply, attach, cancel, flow, packages, review, run, undo};
use crate::wasm::admission::Admitted;
use serde_json::Value;
use std::collections::HashMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Awaits work that may block. Unless the settings say otherwise, it gets a thread of its own, and so
/// its own copies of the host and of the values that are named.
macro_rules! unblocked {
    ($host:ident = $self:ident $(, $value:ident)* => $work:expr) => {{
        let $host = $self;
        if $host.settings().blocks_caller {
            Box::pin($work).await
        } else {
            let $host = $host.clone();
            $(let $value = $value.to_owned();)*
            on_own_thread(Box::pin(async move {
                let $host = &$host;
                $(let $value = &$value;)*
                $work.await
            }))
            .await
        }
    }};
}

/// Runs programs. It is cheap to clone, and one serves any number of runs at once.
#[derive(Clone)]
pub struct Host(Arc<Services>);

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Host").field("settings", self.settings()).finish_non_exhaustive()
    }
}

/// Setting a host up.
impl Host {
    /// A host with these settings. It touches nothing until it is used.
    pub fn new(settings: Settings) -> Self {
        Self(Services::new(settings, LiveBackends))
    }

    /// A host with the user's own settings, as the command has.
    pub fn from_env() -> Result<Self> {
        Settings::from_env().map(Self::new)
    }

    /// Its settings.
    pub fn settings(&self) -> &Settings {
        &self.0.settings
    }

    /// What this machine enforces on shell commands and tests, found by starting a confined child.
    pub async fn confinement(&self) -> Confinement {
        self.0.probe().await.level
    }

    /// Probes confinement with a real child, and looks for toolchains.
    pub async fn doctor(&self) -> Diagnosis {
        unblocked!(host = self => doctor(&host.0))
    }

    /// Asks the model for one tool call and sends it the result, as the long way would.
    pub async fn check_model(&self, executor: &Executor) -> ModelCheck {
        check_model(&self.0, executor).await
    }

    fn home(&self) -> &Home {
        self.0.home()
    }

    fn catalogue(&self) -> Catalogue {
        Catalogue::of(self.home())
    }
}

/// Running programs.
impl Host {
    /// Holds a program's imports against its whitelist, without compiling or running any of it.
    pub fn check(&self, program: &Program) -> Result<()> {
        admission::check(program, Role::Program)
    }

    /// Checks, compiles and links a program. A run does this itself; call it to pay for it earlier.
    pub async fn admit(&self, program: &Program) -> Result<Admitted> {
        let executor = &Executor::new();
        unblocked!(host = self, program, executor => host.0.admit(program, Role::Program, executor))
    }

    /// Spawns a task and executes it. An `Err` means that none of the program ran.
    pub async fn run(&self, program: &Program, job: &Job, executor: &Executor) -> Result<Outcome> {
        #[cfg(feature = "worker")]
        if let Some(queue) = &job.queue {
            return Box::pin(Sender { services: &self.0, queue, job, executor }.run(program)).await;
        }
        if run::cannot_block(&self.0, program, job) {
            return Box::pin(run::run(&self.0, program, job, executor)).await;
        }
        unblocked!(host = self, program, job, executor => run::run(&host.0, program, job, executor))
    }

    /// Counts a refusal of your own in a saved program's track record, and tells the `notify`
    /// command of it, as [`Host::run`] does with its own.
    pub async fn report_refusal(&self, program: &Program, refusal: &Error, executor: &Executor) {
        unblocked!(host = self, program, refusal, executor =>
            run::report_refusal(&host.0, program, refusal, executor));
    }

    /// Checks every step's subject and approval, and then runs the steps in order. `load` finds a
    /// subject. The job's limits bound the whole flow, and its input is not used.
    ///
    /// An `Err` means that no step ran. [`Outcome::flow_answer`] gives the answer.
    pub async fn flow(
        &self,
        flow: &Flow,
        load: impl Fn(&str) -> Result<Program>,
        job: &Job,
        executor: &Executor,
    ) -> Result<Outcome> {
        #[cfg(feature = "worker")]
        if let Some(queue) = &job.queue {
            let sender = Sender { services: &self.0, queue, job, executor };
            return Box::pin(sender.flow(flow, load)).await;
        }
        // `load` may not be fit to leave this thread.
        let mut loaded = HashMap::new();
        for step in &flow.steps {
            loaded.entry(step.subject.clone()).or_insert_with(|| load(&step.subject));
        }
        let load = move |subject: &str| loaded[subject].clone();
        unblocked!(host = self, flow, job, executor => flow::run(&host.0, flow, load, job, executor))
    }

    /// Checks a job and stores it as a task, for [`Host::attach`] to execute. Gives its id.
    pub async fn spawn(&self, program: &Program, job: &Job, executor: &Executor) -> Result<String> {
        unblocked!(host = self, program, job, executor =>
            run::spawn(&host.0, program, job, executor))
    }

    /// Executes a task that was spawned, or finishes one whose executor died. If another process is
    /// executing it, waits for that. A task that has ended gives its outcome again.
    pub async fn attach(&self, task: &str, executor: &Executor) -> Result<Outcome> {
        #[cfg(feature = "worker")]
        if remote::is_remote(task) {
            return Box::pin(remote::waiting::attach(task, executor)).await;
        }
        let task = &self.0.tasks().find(task)?;
        unblocked!(host = self, task, executor => attach::attach(&host.0, task, executor))
    }

    /// Ends a task, in whichever process is executing it, and gives its state a moment later.
    pub async fn cancel(&self, task: &str) -> Result<TaskSummary> {
        #[cfg(feature = "worker")]
        if remote::is_remote(task) {
            return Box::pin(remote::waiting::cancel(task)).await;
        }
        unblocked!(host = self, task => cancel::cancel(host.home(), task))
    }
}

/// Cards and approvals.
impl Host {
    /// The card that a person would approve for this job.
    pub async fn card(&self, program: &Program, job: &Job) -> Result<Card> {
        unblocked!(host = self, program, job => consent::card(&host.0, program, job))
    }

    /// The stored approval that lets a program run in this workspace, or with `None` in some one.
    pub fn approval(
        &self,
        program: &Program,
        workspace: Option<&Path>,
    ) -> Result<Option<Approval>> {
        self.catalogue().approval(program, workspace)
    }

    /// Stores a person's yes to a program's card, for the job's workspace. The caller has shown it.
    /// With no mode in the terms, a saved version that is no wider keeps that of the one in use.
    pub fn approve(&self, program: &Program, job: &Job, terms: &Terms) -> Result<Approval> {
        consent::approve(self.home(), program, job, terms)
    }

    /// For a saved version, the approval under which its name now runs in the job's workspace, or
    /// else in some one.
    pub fn approval_in_use(&self, program: &Program, job: &Job) -> Result<Option<Approval>> {
        consent::earlier_approval(self.home(), program, job)
    }

    /// Sets aside a version that waits for approval: `name@N`, or the newest of `name`.
    pub fn reject(&self, program: &str) -> Result<SetAside> {
        let (name, number) = load::split_version(program);
        Versions::named(self.home(), name)?.reject(number)
    }

    /// Sets aside a saved program's approved version, for the one that was approved before it.
    pub fn roll_back(&self, name: &str) -> Result<SetAside> {
        Versions::named(self.home(), name)?.roll_back()
    }

    /// The version in use of each saved or built-in program that may run unasked in the job's
    /// workspace. One that cannot be read is an error in its place.
    pub fn approved(&self, job: &Job) -> Result<Vec<Result<Approved>>> {
        consent::approved(self.home(), job)
    }

    /// Withdraws a program's approvals, and says how many there were.
    pub fn revoke(&self, program: &Program) -> Result<usize> {
        self.catalogue().revoke(program)
    }

    /// Withdraws the approvals of every version of a saved program. `None` if there is no such
    /// name.
    pub fn revoke_saved(&self, name: &str) -> Result<Option<usize>> {
        self.catalogue().revoke_all_versions(name)
    }
}

/// Finding, saving and sharing programs.
impl Host {
    /// Finds a program by path or by name. A name is one of the user's saved programs (`name` or
    /// `name@N`), else a built-in, and only then something in `dir/.subharness` or the current
    /// folder: a workspace never stands in for a program of the user's.
    pub fn load(&self, program: &str, dir: &Path) -> Result<Program> {
        load::any(self.home(), program, dir)
    }

    /// Finds one of the user's saved programs, or a built-in. No file is ever taken for one.
    pub fn load_saved(&self, program: &str) -> Result<Program> {
        load::saved(self.home(), program)
    }

    /// As [`Host::load`], but a saved name stands for the version in use: the newest that the job may
    /// run unasked. So a version that waits for approval stops no run.
    pub fn load_to_run(&self, program: &str, job: &Job) -> Result<Program> {
        consent::to_run(self.home(), program, job)
    }

    /// As [`Host::load_saved`], but a name stands for the version in use.
    pub fn load_saved_to_run(&self, program: &str, job: &Job) -> Result<Program> {
        consent::in_use(self.home(), program, job)
    }

    /// If a saved name has a later version than this one of it, the numbers of the two.
    pub fn later_version(&self, name: &str, program: &Program) -> Result<Option<(usize, usize)>> {
        Ok(Versions::find(self.home(), name)?.and_then(|versions| versions.later_than(program)))
    }

    /// The workspace's own program of this name, if it has one.
    pub fn local(name: &str, dir: &Path) -> Option<PathBuf> {
        load::local(name, dir)
    }

    /// A script with the lock that its packages were last given here, if they were. It needs no
    /// network.
    pub fn as_locked_before(&self, program: &Program) -> Result<Program> {
        locks::as_locked_before(self.home(), program)
    }

    /// A script with its packages locked by hash, and downloaded if the job or a person agrees. A
    /// run does this itself. The latest version of a saved program is saved again, with the lock.
    pub async fn lock(&self, program: &Program, job: &Job, executor: &Executor) -> Result<Program> {
        unblocked!(host = self, program, job, executor =>
            packages::provide(host.home(), program, job, executor))
    }

    /// As [`Host::lock`], with the versions that the index has now in place of any earlier lock.
    pub async fn upgrade(
        &self,
        program: &Program,
        job: &Job,
        executor: &Executor,
    ) -> Result<Program> {
        unblocked!(host = self, program, job, executor =>
            packages::upgrade(host.home(), program, job, executor))
    }

    /// Saves a new version under the manifest's name. If the latest version is these same bytes,
    /// nothing is added, and the flag is false. Saving approves nothing.
    pub fn save(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        self.catalogue().save(program, why)
    }

    /// Saves a version on someone else's word. No earlier approval covers it, and it is not among
    /// the [`Host::approved`] until a person approves it, even if it can use nothing.
    pub fn propose(&self, program: &Program, why: &str) -> Result<(Version, bool)> {
        self.catalogue().propose(program, why)
    }

    /// Every saved program, by name. One that cannot be read does not hide the others.
    pub fn list(&self) -> Result<Vec<SavedProgram>> {
        listing::list(self.home())
    }

    /// A number that changes when a program is saved, removed, approved or revoked. It is cheap.
    pub fn revision(&self) -> u64 {
        self.catalogue().revision()
    }

    /// How a program differs from the last approved version of its name, or else the last saved
    /// one.
    pub fn diff(&self, program: &Program) -> Result<Difference> {
        self.catalogue().diff(program)
    }

    /// Removes a saved program with its versions, approvals, notes and track record. Its tasks
    /// stay.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.catalogue().remove(name)
    }

    /// Publishes a program, signed with this home's key if `sign`. Gives the reference with its
    /// digest. Credentials come from Docker's config file and helpers.
    pub async fn push(&self, program: &Program, reference: &str, sign: bool) -> Result<String> {
        unblocked!(host = self, program, reference =>
            sharing::push(host.settings(), program, reference, sign))
    }

    /// Fetches a program, checks its digests, sizes and any signature, and notes where it came
    /// from. It is neither saved nor approved.
    pub async fn pull(&self, reference: &str) -> Result<Program> {
        unblocked!(host = self, reference => sharing::pull(host.settings(), reference))
    }

    /// Saves a program that was pulled, as [`Host::propose`] does. A name that is the user's own,
    /// or another repository's, is refused: a new version would get that one's notes and callers.
    pub fn save_pulled(&self, program: &Program) -> Result<(Version, bool)> {
        sharing::save_pulled(self.home(), program)
    }

    /// Where a program came from, if it was pulled. Trust follows the settings as they are now.
    pub fn provenance(&self, program: &Program) -> Result<Option<Provenance>> {
        sharing::provenance(self.settings(), program)
    }
}

/// Looking back on tasks.
impl Host {
    /// The newest tasks, newest first.
    pub fn tasks(&self, most: usize) -> Result<Vec<TaskSummary>> {
        self.find_tasks(&TaskFilter::default(), most)
    }

    /// The newest tasks that a filter admits, newest first.
    pub fn find_tasks(&self, filter: &TaskFilter, most: usize) -> Result<Vec<TaskSummary>> {
        self.finish_interrupted()?;
        filter.newest(&self.0.tasks(), most)
    }

    /// What a task did, and the smallest whitelist that would have let it.
    pub fn show(&self, task: &str) -> Result<TaskReport> {
        self.finish_interrupted()?;
        show::show(self.home(), task)
    }

    /// Runs a task again from its journal, with no effect, no model call and no new receipt. With
    /// another version of the program, says where the two part ways.
    pub async fn replay(
        &self,
        task: &str,
        other: Option<&Program>,
        executor: &Executor,
    ) -> Result<Replay> {
        let other = &other.cloned();
        unblocked!(host = self, task, other, executor =>
            replay(&host.0, task, other.as_ref(), executor))
    }

    /// Puts back the files that a task, its callees or its steps changed through the gate, and
    /// gives them. If something else has changed any since, nothing is touched, unless `overwrite`.
    pub fn undo(&self, task: &str, overwrite: bool) -> Result<Vec<WorkPath>> {
        Ok(self.take_back(task, overwrite)?.files)
    }

    /// As [`Host::undo`], and also says where what `force` replaced is kept.
    pub fn take_back(&self, task: &str, force: bool) -> Result<FileReport> {
        undo::undo(self.home(), task, force)
    }

    /// Lands the draft that a preview or a conflict kept, all of it or none. If something else has
    /// changed one of its paths, that is [`ErrorKind::Conflict`](crate::ErrorKind::Conflict), unless
    /// `force`. Applying is a person's decision, so offer it to no model.
    pub fn apply(&self, task: &str, force: bool) -> Result<FileReport> {
        apply::apply(self.settings(), task, force)
    }

    /// What a task changed, or would, as text. Make it harmless before showing it.
    pub fn diff_of(&self, task: &str) -> Result<String> {
        self.finish_interrupted()?;
        diff_of(self.settings(), &self.0.tasks().find(task)?)
    }

    /// Finishes an apply that a crash stopped, if there is one. Whatever runs or looks at a task
    /// does this first.
    pub fn finish_interrupted(&self) -> Result<()> {
        apply::finish_interrupted(self.home())
    }
}

/// Verdicts and statements, with no guest.
impl Host {
    /// Runs the tests of the job's workspace, within the job's limits and test options. With a
    /// `base`, the tests must be those of that git commit. With no time limit they get an hour.
    pub async fn verify(
        &self,
        job: &Job,
        base: Option<&str>,
        executor: &Executor,
    ) -> Result<Verification> {
        let base = &base.map(str::to_owned);
        unblocked!(host = self, job, base, executor =>
            verify(&host.0, job, base.as_deref(), executor))
    }

    /// Runs a statement on a SQLite file, read-only, and has the model restate and judge it. The
    /// model sees the result's shape and none of its values. With no time limit it gets ten
    /// minutes.
    pub async fn review(
        &self,
        question: &str,
        statement: &str,
        database: &Path,
        limits: Limits,
        executor: &Executor,
    ) -> Result<(Shape, RoundTrip)> {
        unblocked!(host = self, question, statement, database, executor =>
            review::review(&host.0, question, statement, database, limits, executor))
    }

    /// The public half of this home's signing key, if it has one yet.
    pub fn existing_public_key(&self) -> Result<Option<PublicKey>> {
        Ok(Key::find(self.home())?.map(|key| key.public()))
    }

    /// The public half of this home's signing key, which is made if there is none.
    pub fn public_key(&self) -> Result<PublicKey> {
        Ok(Key::of(self.home())?.public())
    }

    /// The digest of a workspace as a statement would give it now.
    pub fn digest(&self, dir: &Path) -> Result<Digest> {
        statements::digest(self.home(), dir, None)
    }

    /// Checks, offline, that `key` signed the statement in a file, and that it still describes
    /// `dir`. One that is readable and not accepted gives
    /// [`ErrorKind::Conflict`](crate::ErrorKind::Conflict).
    pub fn check_statement(
        &self,
        file: &Path,
        key: &PublicKey,
        dir: &Path,
        leniency: Leniency,
    ) -> Result<Statement> {
        statements::check(self.home(), file, key, dir, leniency)
    }
}

/// Mending a saved script from the runs that it has kept.
impl Host {
    /// Judges a candidate on a saved script's evidence, with no effect, and proposes it if nothing
    /// known breaks. With `None`, the model writes candidates, within the job's limits.
    pub async fn mend(
        &self,
        program: &str,
        candidate: Option<&Program>,
        job: &Job,
        executor: &Executor,
    ) -> Result<Mending> {
        let candidate = &candidate.cloned();
        unblocked!(host = self, program, candidate, job, executor =>
            mend(&host.0, program, candidate.as_ref(), job, executor))
    }

    /// What this home signed when it accepted a saved version as a repair, if it did.
    pub fn repair_of(&self, program: &Program) -> Result<Option<Repair>> {
        statements::repair_of(self.home(), program)
    }

    /// Checks, offline, that `key` signed the statement in a file, and that it is about `program`, or
    /// else about a version that is saved here. `None` if it is not the statement of a repair.
    pub fn check_repair(
        &self,
        file: &Path,
        key: &PublicKey,
        program: Option<&Program>,
    ) -> Result<Option<Repair>> {
        statements::check_repair(self.home(), file, key, program)
    }

    /// The runs that a saved script has kept.
    pub fn evidence(&self, name: &str) -> Result<Evidence> {
        evidence::folder_of(self.home(), name)?.read()
    }

    /// One of them, by its id, either end of that, or `last`.
    pub fn kept_case(&self, name: &str, case: &str) -> Result<CaseDetails> {
        evidence::details(self.home(), name, case)
    }

    /// Gives a case the output to expect, on a person's word. Offer it to no model.
    pub fn correct_case(&self, name: &str, case: &str, output: &Value) -> Result<Evidence> {
        evidence::correct(self.settings(), name, case, output)
    }

    /// Drops one case, or with `None` all of them. Offer it to no model.
    pub fn drop_cases(&self, name: &str, case: Option<&str>) -> Result<Evidence> {
        let folder = evidence::folder_of(self.home(), name)?;
        case.map_or_else(|| folder.clear(), |case| folder.drop_case(case))
    }

    /// Says whether a saved script keeps further runs. Those that it has kept stay.
    pub fn keep_evidence(&self, name: &str, is_on: bool) -> Result<Evidence> {
        evidence::folder_of(self.home(), name)?.switch(is_on)
    }
}

/// Writing programs.
impl Host {
    /// The WIT package that guests are written against: each file's name and text.
    pub const WIT: &[(&str, &str)] = sdk::WIT;

    /// What each `mcp:` entry's tool does and takes. Its server is started, or reached, to ask.
    pub async fn outside_tools(&self, whitelist: &Whitelist) -> Vec<OutsideTool> {
        unblocked!(host = self, whitelist => describe_all(&host.0, whitelist))
    }

    /// Makes a project, named after its folder, that builds as it is.
    pub fn new_project(&self, folder: &Path, language: Language) -> Result<()> {
        projects::new_project(folder, language)
    }

    /// Whether scripts in this language can run in WebAssembly with no [`Host::set_up`].
    pub fn has_runtime(&self, language: Language) -> bool {
        self.0.has_runtime(language)
    }

    /// Builds and compiles the runtime that a language's scripts share, or adds Rust's Wasm target.
    /// It downloads pinned tools through pip, npm or rustup, and does only what is not yet done.
    pub async fn set_up(&self, language: Language, executor: &Executor) -> Result<()> {
        unblocked!(host = self, executor => projects::set_up(&host.0, language, executor))
    }

    /// Compiles a project against the world that its whitelist allows, and packs its manifest in.
    /// The language's toolchain runs unconfined, so build only what you would build with it anyway.
    pub async fn build(&self, project: &Path, executor: &Executor) -> Result<Program> {
        unblocked!(host = self, project, executor => projects::build(&host.0, project, executor))
    }

    /// Finds the whitelist of a script that has no manifest, by previews. The person is asked about
    /// whatever the job's [`Consent::Within`](crate::Consent::Within) does not cover. `packages` are
    /// further ones for its block. No file is changed.
    pub async fn adopt(
        &self,
        script: &Program,
        packages: &[Requirement],
        job: &Job,
        executor: &Executor,
    ) -> Result<Adoption> {
        unblocked!(host = self, script, packages, job, executor =>
            adopt(&host.0, script, packages, job, executor))
    }

    /// The program that calls one ordinary WIT function of a component, with schemas from that
    /// function's types. The component is compiled, and none of it runs.
    pub async fn invoking(
        &self,
        program: &Program,
        function: &str,
        executor: &Executor,
    ) -> Result<Program> {
        unblocked!(host = self, program, function, executor =>
            invoking::invoking(&host.0, program, function, executor))
    }

    /// Runs a case in a temporary workspace. The model, the web, callees and outside tools are only
    /// the case's replies, so it needs no approval. Of the job, it uses the limits and test
    /// options.
    pub async fn try_case(
        &self,
        program: &Program,
        case: &Case,
        job: &Job,
        executor: &Executor,
    ) -> Result<Trial> {
        unblocked!(host = self, program, case, job, executor =>
            try_case(host.settings(), program, case, job, executor))
    }

    /// A task that has ended, as a case: its input, the files that it read as it found them, the
    /// replies that it got, and its ending.
    pub fn case_of(&self, task: &str) -> Result<Case> {
        case_of_task::case_of(self.home(), task)
    }
}

/// Working for other machines.
#[cfg(feature = "worker")]
impl Host {
    /// Works for a Temporal task queue until `stop` is cancelled. `ready` is told once it has
    /// connected. The future is not `Send`, so await it from the runtime's `block_on`.
    pub async fn work(
        &self,
        terms: WorkerTerms,
        stop: tokio_util::sync::CancellationToken,
        ready: impl FnOnce(),
    ) -> Result<()> {
        remote::worker::work(&self.0, terms, stop, ready).await
    }

    /// The question that a remote task is waiting on, by the task's id or the question's own.
    pub async fn open_question(&self, id: &str) -> Result<OpenQuestion> {
        remote::questions::open_question(id).await
    }

    /// Answers that one question. A later one stays open.
    pub async fn answer(&self, question: &OpenQuestion, answer: &str) -> Result<()> {
        remote::questions::answer(question, answer).await
    }
}
