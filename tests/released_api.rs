//! All of the released Rust API, as its users write it. A change that would break them does not
//! compile. Add to this list at each release, and never change what is in it.

#![allow(dead_code, reason = "nothing here is run")]

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{AddAssign, Range};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use subharness::*;
use url::Url;

fn any<T>() -> T {
    unreachable!()
}

fn type_of<T>(_: &T) -> PhantomData<T> {
    PhantomData
}

fn can_be_spawned<T>(_: impl Future<Output = T> + Send) {}

/// Every type can cross threads.
trait Shared: Send + Sync + Unpin {}
impl<T: Send + Sync + Unpin> Shared for T {}

/// Most can cross a caught panic too.
trait Plain: Shared + UnwindSafe + RefUnwindSafe {}
impl<T: Shared + UnwindSafe + RefUnwindSafe> Plain for T {}

macro_rules! implements {
    ($name:ty: $($traits:tt)+) => {
        const _: fn() = || {
            fn check<T: $($traits)+>() {}
            check::<$name>();
        };
    };
}

/// An `exhaustive` struct can be written out, so it can gain no field.
macro_rules! fields {
    (exhaustive $name:ident { $($field:ident: $type:ty),+ $(,)? }) => {
        const _: fn() -> $name = || $name { $($field: any::<$type>()),+ };
    };
    ($name:ty { $($field:ident: $type:ty),+ $(,)? }) => {
        const _: fn(&$name) = |value| {
            $(let _: PhantomData<$type> = type_of(&value.$field);)+
        };
    };
}

/// An `exhaustive` enum can be matched with no wildcard, so it can gain no variant.
macro_rules! variants {
    (exhaustive $name:ident { $($variant:ident $(($($type:ty),+))? $({ $($body:tt)+ })?),+ $(,)? }) => {
        variants!($name { $($variant $(($($type),+))? $({ $($body)+ })?,)+ });
        const _: fn($name) = |value| match value {
            $($name::$variant { .. } => {})+
        };
    };
    ($name:ident { $($variant:ident $(($($type:ty),+))? $({ $($key:ident: $of:ty),+ })?),+ $(,)? }) => {
        const _: fn() = || {
            $(let _ = $name::$variant $(($(any::<$type>()),+))? $({ $($key: any::<$of>()),+ })?;)+
        };
    };
}

/// `this` stands for `self`. The future of an `async` method is `Send`.
macro_rules! methods {
    ($owner:ident { $(fn $name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)+ }) => {
        const _: () = {
            $(fn $name($($argument: $type),*) -> $answer {
                $owner::$name($($argument),*)
            })+
        };
    };
    ($owner:ident { $(async fn $name:ident($($argument:ident: $type:ty),*) -> $answer:ty;)+ }) => {
        const _: () = {
            $(fn $name($($argument: $type),*) {
                can_be_spawned::<$answer>($owner::$name($($argument),*));
            })+
        };
    };
}

implements!(Actor: Plain + Copy + Debug + DeserializeOwned + Eq + Serialize);
variants!(Actor { Guard, Program, Generalist });

implements!(Admitted: Shared + Clone);
methods!(Admitted { fn program(this: &Admitted) -> &Program; });

implements!(Agreement: Plain + Clone + Debug);
fields!(exhaustive Agreement { agrees: bool, reason: String, });

implements!(Answer: Plain + Copy + Debug + Eq);
variants!(exhaustive Answer { Yes, Always, No, });

implements!(Approval: Plain + Clone + Debug + DeserializeOwned + Serialize);
fields!(Approval {
    name: String,
    digest: Digest,
    ceiling: Ceiling,
    long_way: bool,
    workspace: Option<PathBuf>,
    mode: Option<Mode>,
    later_versions: Option<String>,
    approved: String,
});

implements!(Approved: Shared + Clone + Debug);
fields!(Approved { program: Program, mode: Option<Mode>, });

implements!(Attribution: Plain + Clone + Debug + DeserializeOwned + Serialize);
fields!(Attribution {
    name: String,
    digest: Digest,
    ceiling: Ceiling,
    input: Digest,
    long_way: bool,
});

implements!(Call: Plain + Clone + Debug + DeserializeOwned + Display + Eq + Serialize);
variants!(Call {
    Look { path: WorkPath },
    List { path: WorkPath },
    Read { path: WorkPath },
    Write { path: WorkPath },
    Touch { path: WorkPath },
    MakeFolder { path: WorkPath },
    Remove { path: WorkPath },
    Rename { from: WorkPath, to: WorkPath },
    Link { from: WorkPath, to: WorkPath },
    Symlink { path: WorkPath, target: WorkPath },
    Web { method: String, url: Url, secrets: Vec<String>, body: String, digest: String },
    Env { name: String },
    Model { digest: String },
    Shell { command: String, stdin: Option<String> },
    Tests { named: Vec<String>, command: Option<String> },
    Verdict { execution: usize },
    Sql { path: WorkPath, statement: String, parameters: String },
    Ask { question: String },
    Recall { key: Option<String> },
    Note { key: String, note: Option<String> },
    Program { name: String, digest: String },
    Describe { server: String, tool: String },
    Tool { server: String, tool: String, arguments: String, digest: String },
    Outside { what: String },
});
methods!(Call { fn consequence(this: &Call) -> Option<&'static str>; });

implements!(Card: Plain + Clone + Debug + Display + Serialize);
fields!(Card {
    name: String,
    purpose: String,
    digest: Digest,
    ceiling: Ceiling,
    workspace: Option<PathBuf>,
    closer_look: CloserLook,
    confinement: Option<Confinement>,
    widened: Option<Vec<String>>,
    provenance: Option<Provenance>,
});
methods!(Card { fn can_use(this: &Card) -> Vec<String>; });

implements!(Case: Plain + Clone + Debug + Default + DeserializeOwned + Serialize);
methods!(Case { fn read(path: &Path) -> Result<Case>; fn expecting_done(this: Case) -> Case; });

implements!(Ceiling: Plain + Clone + Debug + DeserializeOwned + Eq + Serialize);
fields!(Ceiling { whitelist: Whitelist, limits: Limits });
methods!(Ceiling {
    fn new(whitelist: Whitelist, limits: Limits) -> Ceiling;
    fn intersect(this: &Ceiling, other: &Ceiling) -> Ceiling;
    fn beyond(this: &Ceiling, other: &Ceiling) -> Vec<String>;
});

implements!(Check: Plain + Clone + Debug + Serialize);
variants!(Check {
    File { file: WorkPath },
    Field { field: String, pattern: Option<String> },
    Tool { tool: String },
    Judgement { question: String },
});

implements!(CloserLook: Plain + Copy + Debug + Eq + Serialize);
variants!(CloserLook { LongWay, Held, SwitchedOff, NoWorker });

implements!(Confinement: Plain + Copy + Debug + DeserializeOwned + Display + Ord + Serialize);
variants!(exhaustive Confinement { None, Basic, Full, });
methods!(Confinement { fn meaning(this: Confinement) -> &'static str; });

implements!(Consent: Plain + Clone + Debug + Default);
variants!(Consent { Ask, Given, Within(Whitelist), });

implements!(Counts: Plain + Copy + Debug + Default + DeserializeOwned + Display + Eq + Serialize);
fields!(Counts { passed: u32, failed: u32, skipped: u32 });

implements!(Denial: Plain + Clone + Debug + DeserializeOwned + Display + Eq + Serialize);
fields!(Denial { call: String, entry: Option<Entry>, reason: String, });

implements!(Diagnosis: Plain + Clone + Debug + Serialize);
fields!(Diagnosis {
    confinement: Confinement,
    confinement_limit: Option<String>,
    model: Option<String>,
    config: PathBuf,
    data: PathBuf,
    toolchains: Vec<Toolchain>,
});

implements!(Difference: Plain + Clone + Debug + Serialize);
fields!(Difference {
    from: Digest,
    to: Digest,
    widened: Vec<String>,
    narrowed: Vec<String>,
    changed: Vec<String>,
    lines: Option<String>,
});
methods!(Difference { fn between(from: &Program, to: &Program) -> Difference; });

implements!(Digest: Plain + Copy + Debug + DeserializeOwned + Display);
implements!(Digest: FromStr<Err = &'static str> + Hash + Ord + Serialize);
methods!(Digest { fn of(bytes: impl AsRef<[u8]>) -> Digest; fn hex(this: &Digest) -> String; });

implements!(Disposition: Plain + Copy + Debug + Eq);
variants!(exhaustive Disposition { Pass, Fail, Indeterminate, });

implements!(Endpoint: Plain + Clone + Display);
methods!(Endpoint {
    fn new(protocol: Protocol, base_url: &str, name: &str, key: Option<&str>) -> Result<Endpoint>;
});

implements!(Entry: Plain + Clone + Debug + DeserializeOwned + Display + FromStr<Err = String>);
implements!(Entry: Hash + Ord + Serialize);
variants!(Entry {
    Read(WorkPath),
    Write(WorkPath),
    Web(Option<Site>),
    Env(String),
    Secret(String, Site),
    Model,
    Shell,
    Tests,
    Ask,
    Memory,
    Sql(WorkPath),
    Call(String),
    Mcp(String, String),
});

implements!(Error: Plain + Clone + Debug + Display + std::error::Error);
methods!(Error {
    fn new(kind: ErrorKind, message: impl Into<String>) -> Error;
    fn with_help(this: Error, help: impl Into<String>) -> Error;
    fn failed_step(this: &Error) -> Option<usize>;
    fn kind(this: &Error) -> ErrorKind;
    fn message(this: &Error) -> &str;
    fn help(this: &Error) -> Option<&str>;
    fn place(this: &Error) -> Option<&Place>;
});

implements!(ErrorKind: Plain + Copy + Debug + DeserializeOwned + Eq + Serialize);
variants!(ErrorKind {
    Invalid,
    NotFound,
    NotAdmitted,
    NotApproved,
    NobodyToAsk,
    Unconfined,
    NotSetUp,
    Conflict,
    Io,
});

implements!(Event<'static>: Plain + Copy + Debug);
variants!(Event {
    Compiling(&str),
    Waiting,
    Started(Option<&str>),
    Log(&str),
    Denied(&Denial),
    LongWay(&str),
    Step(usize, usize, &str),
    Sent(&str),
    Asked(&str, &str),
    Building(&str),
});

implements!(Executor: Shared + Clone + Default);
methods!(Executor {
    fn new() -> Executor;
    fn prompts(this: Executor, prompts: impl PromptHost + 'static) -> Executor;
    fn observe(this: Executor, observer: impl Fn(Event<'_>) + Send + Sync + 'static) -> Executor;
    fn cancel_on(this: Executor, cancel: CancellationToken) -> Executor;
    fn in_flight(this: Executor, in_flight: InFlight) -> Executor;
    fn detach_with(
        this: Executor,
        detach: impl Fn(&str) -> Result<()> + Send + Sync + 'static
    ) -> Executor;
});

implements!(Failure: Plain + Clone + Debug + DeserializeOwned + Eq + Serialize);
fields!(Failure { name: String, output: String });

implements!(Flow: Plain + Clone + Debug);
methods!(Flow {
    fn new(text: impl Into<Input>, most_steps: usize) -> Result<Flow>;
    fn only_last(this: Flow, only_last: bool) -> Flow;
});

implements!(Grounds: Plain + Clone + Debug + DeserializeOwned + Eq + Serialize);
fields!(Grounds { code: String, detail: String });

implements!(Guard: Plain + Clone + Debug + DeserializeOwned + Serialize);
fields!(Guard { check: Check, because: Option<String>, });

implements!(Home: Plain + Clone + Debug);
fields!(Home { config: PathBuf, data: PathBuf, cache: PathBuf });
methods!(Home {
    fn at(folder: impl AsRef<Path>) -> Home;
    fn from_env() -> Result<Home>;
    fn config_file(this: &Home) -> PathBuf;
});

implements!(Host: Shared + Clone);
const _: &[(&str, &str)] = Host::WIT;
methods!(Host {
    fn new_project(this: &Host, folder: &Path, language: Language) -> Result<()>;
    fn case_of(this: &Host, task: &str) -> Result<Case>;
    fn approval(
        this: &Host,
        program: &Program,
        workspace: Option<&Path>
    ) -> Result<Option<Approval>>;
    fn approve(this: &Host, program: &Program, job: &Job, terms: &Terms) -> Result<Approval>;
    fn revoke(this: &Host, program: &Program) -> Result<usize>;
    fn show(this: &Host, task: &str) -> Result<TaskReport>;
    fn new(settings: Settings) -> Host;
    fn from_env() -> Result<Host>;
    fn settings(this: &Host) -> &Settings;
    fn check(this: &Host, program: &Program) -> Result<()>;
    fn load(this: &Host, program: &str, dir: &Path) -> Result<Program>;
    fn load_saved(this: &Host, program: &str) -> Result<Program>;
    fn local(name: &str, dir: &Path) -> Option<PathBuf>;
    fn save(this: &Host, program: &Program, why: &str) -> Result<(Version, bool)>;
    fn propose(this: &Host, program: &Program, why: &str) -> Result<(Version, bool)>;
    fn approved(this: &Host, job: &Job) -> Result<Vec<Result<Approved>>>;
    fn revision(this: &Host) -> u64;
    fn list(this: &Host) -> Result<Vec<SavedProgram>>;
    fn revoke_saved(this: &Host, name: &str) -> Result<Option<usize>>;
    fn remove(this: &Host, name: &str) -> Result<()>;
    fn diff(this: &Host, program: &Program) -> Result<Difference>;
    fn save_pulled(this: &Host, program: &Program) -> Result<(Version, bool)>;
    fn provenance(this: &Host, program: &Program) -> Result<Option<Provenance>>;
    fn tasks(this: &Host, most: usize) -> Result<Vec<TaskSummary>>;
    fn undo(this: &Host, task: &str, overwrite: bool) -> Result<Vec<WorkPath>>;
    fn public_key(this: &Host) -> Result<PublicKey>;
    fn digest(this: &Host, dir: &Path) -> Result<Digest>;
    fn check_statement(
        this: &Host,
        file: &Path,
        key: &PublicKey,
        dir: &Path,
        leniency: Leniency
    ) -> Result<Statement>;
});
methods!(Host {
    async fn set_up(this: &Host, language: Language, executor: &Executor) -> Result<()>;
    async fn build(this: &Host, project: &Path, executor: &Executor) -> Result<Program>;
    async fn invoking(
        this: &Host,
        program: &Program,
        function: &str,
        executor: &Executor
    ) -> Result<Program>;
    async fn try_case(
        this: &Host,
        program: &Program,
        case: &Case,
        job: &Job,
        executor: &Executor
    ) -> Result<Trial>;
    async fn card(this: &Host, program: &Program, job: &Job) -> Result<Card>;
    async fn doctor(this: &Host) -> Diagnosis;
    async fn flow(
        this: &Host,
        flow: &Flow,
        load: fn(&str) -> Result<Program>,
        job: &Job,
        executor: &Executor
    ) -> Result<Outcome>;
    async fn replay(
        this: &Host,
        task: &str,
        other: Option<&Program>,
        executor: &Executor
    ) -> Result<Replay>;
    async fn admit(this: &Host, program: &Program) -> Result<Admitted>;
    async fn confinement(this: &Host) -> Confinement;
    async fn review(
        this: &Host,
        question: &str,
        statement: &str,
        database: &Path,
        limits: Limits,
        executor: &Executor
    ) -> Result<(Shape, RoundTrip)>;
    async fn push(this: &Host, program: &Program, reference: &str, sign: bool) -> Result<String>;
    async fn pull(this: &Host, reference: &str) -> Result<Program>;
    async fn run(this: &Host, program: &Program, job: &Job, executor: &Executor) -> Result<Outcome>;
    async fn spawn(
        this: &Host,
        program: &Program,
        job: &Job,
        executor: &Executor
    ) -> Result<String>;
    async fn attach(this: &Host, task: &str, executor: &Executor) -> Result<Outcome>;
    async fn cancel(this: &Host, task: &str) -> Result<TaskSummary>;
    async fn verify(
        this: &Host,
        job: &Job,
        base: Option<&str>,
        executor: &Executor
    ) -> Result<Verification>;
});
#[cfg(feature = "worker")]
methods!(Host {
    async fn open_question(this: &Host, id: &str) -> Result<OpenQuestion>;
    async fn answer(this: &Host, question: &OpenQuestion, answer: &str) -> Result<()>;
});

implements!(InFlight: Plain + Copy + Debug + Default + Eq);
variants!(exhaustive InFlight { Ask, Repeat, Skip, });

implements!(Input: Plain + Clone + Debug + Default + From<Value>);
const _: usize = Input::LARGEST;
methods!(Input {
    fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Input>;
    fn text(this: &Input) -> &str;
    fn value(this: &Input) -> &Value;
    fn read(path: impl AsRef<Path>) -> Result<Input>;
});

implements!(Job: Plain + Clone + Debug + Default);
methods!(Job {
    fn new() -> Job;
    fn input(this: Job, input: impl Into<Input>) -> Job;
    fn dir(this: Job, dir: impl Into<PathBuf>) -> Job;
    fn consent(this: Job, consent: Consent) -> Job;
    fn mode(this: Job, mode: Mode) -> Job;
    fn limits(this: Job, limits: Limits) -> Job;
    fn long_way(this: Job, allowed: bool) -> Job;
    fn unconfined(this: Job, unconfined: bool) -> Job;
    fn record(this: Job, record: bool) -> Job;
    fn arguments(this: Job, arguments: Vec<String>) -> Job;
    fn tests(this: Job, tests: TestOptions) -> Job;
});
#[cfg(feature = "worker")]
methods!(Job { fn remote(this: Job, queue: impl Into<String>) -> Job; });

implements!(Judgement: Plain + Clone + Debug + Eq);
variants!(exhaustive Judgement { Yes, No(String), Unavailable(String), });

implements!(Language: Plain + Copy + Debug + DeserializeOwned + Display + Eq);
implements!(Language: FromStr<Err = &'static str> + Hash + Serialize);
variants!(Language { Rust, Python, JavaScript });
methods!(Language { fn title(this: Language) -> &'static str; });

implements!(Leniency: Plain + Copy + Debug + Default);
fields!(Leniency { changed_tests: bool, unconfined: bool });

implements!(Limit: Plain + Copy + Debug + DeserializeOwned + Display + Eq + FromStr<Err = String>);
implements!(Limit: Serialize);
variants!(Limit {
    Time,
    Memory,
    Output,
    Log,
    Written,
    Files,
    Response,
    Calls,
    Tokens,
    Handles,
    Journal,
    ProcessMemory,
});
const _: &[Limit] = Limit::ALL;
methods!(Limit {
    fn name(this: Limit) -> &'static str;
    fn parse(this: Limit, text: &str) -> Result<u64, String>;
    fn show(this: Limit, amount: u64) -> String;
});

implements!(Limits: Plain + Copy + Debug + Default + DeserializeOwned + Eq + Serialize);
methods!(Limits {
    fn get(this: &Limits, limit: Limit) -> u64;
    fn stated(this: &Limits, limit: Limit) -> Option<u64>;
    fn with(this: Limits, limit: Limit, amount: u64) -> Limits;
    fn lowered_by(this: &Limits, caps: &Limits) -> Limits;
});

implements!(Manifest: Shared + Clone + Debug + DeserializeOwned + Serialize);
fields!(Manifest {
    name: String,
    purpose: String,
    whitelist: Whitelist,
    long_way: bool,
    input: Option<Schema>,
    output: Option<Schema>,
    limits: Limits,
    guards: Vec<Guard>,
    invoke: Option<String>,
});
const _: usize = Manifest::LARGEST;
methods!(Manifest {
    fn parse(name: &str, bytes: impl AsRef<[u8]>) -> Result<Manifest>;
    fn ceiling(this: &Manifest) -> Ceiling;
});

implements!(McpServer: Plain + Clone + Debug + Default + DeserializeOwned);
fields!(McpServer {
    command: String,
    args: Vec<String>,
    env: BTreeMap<String, String>,
    pass_env: Vec<String>,
    dir: Option<PathBuf>,
});

implements!(Mode: Plain + Copy + Debug + DeserializeOwned + Display + Eq);
implements!(Mode: FromStr<Err = &'static str> + Serialize);
variants!(exhaustive Mode { Always, Prompt, Never, });
methods!(Mode { fn check(this: Mode, prompts: &dyn PromptHost) -> Result<()>; });

implements!(Nobody: Plain + Approver + Copy + Debug + PromptHost);

#[cfg(feature = "worker")]
implements!(OpenQuestion: Plain + Clone + Debug + DeserializeOwned + Serialize);
#[cfg(feature = "worker")]
fields!(OpenQuestion { id: String, text: String, is_consent: bool });

implements!(Outcome: Plain + Clone + Debug + Default + DeserializeOwned + Serialize);
fields!(Outcome {
    state: State,
    stop: Stop,
    output: Value,
    fell_back: Option<String>,
    incomplete: Option<String>,
    error: Option<String>,
    verdict: Option<Ruling>,
    denied: Vec<Denial>,
    files: Vec<WorkPath>,
    spend: Spend,
    task: Option<String>,
    limit: Option<Limit>,
    effects: Vec<String>,
    log_cut: bool,
    statement: Option<Value>,
    worker: Option<(String, String)>,
    steps: Option<Vec<Value>>,
    reply: Option<Value>,
    failed_step: Option<usize>,
});
methods!(Outcome {
    fn is_done(this: &Outcome) -> bool;
    fn flow_answer(this: &Outcome) -> Option<Value>;
    fn why(this: &Outcome) -> Option<&str>;
});

implements!(Place: Plain + Clone + Debug);
fields!(Place { name: String, line: usize, column: usize, excerpt: String, span: Range<usize>, });

implements!(Program: Shared + Clone + Debug);
const _: usize = Program::LARGEST;
methods!(Program {
    fn from_bytes(file: &str, bytes: impl Into<Cow<'static, [u8]>>) -> Result<Program>;
    fn with_manifest(this: &Program, file: &str, text: impl AsRef<[u8]>) -> Result<Program>;
    fn with_ceiling(this: &Program, whitelist: &Whitelist, limits: &Limits) -> Result<Program>;
    fn script(this: &Program) -> Option<Script<'_>>;
    fn has_manifest(this: &Program) -> bool;
    fn manifest(this: &Program) -> &Manifest;
    fn name(this: &Program) -> &str;
    fn ceiling(this: &Program) -> &Ceiling;
    fn digest(this: &Program) -> Digest;
    fn bytes(this: &Program) -> &[u8];
    fn imports(this: &Program) -> &[String];
    fn built_in(name: &str) -> Option<Program>;
    fn read(path: impl AsRef<Path>) -> Result<Program>;
    fn with_manifest_file(this: &Program, path: impl AsRef<Path>) -> Result<Program>;
});

implements!(Protocol: Plain + Copy + Debug + Eq);
variants!(Protocol { OpenAi, Anthropic });

implements!(Provenance: Plain + Clone + Debug + Serialize);
fields!(Provenance { reference: String, signer: Option<String>, trusted_as: Option<String>, });
methods!(Provenance { fn signature(this: &Provenance) -> String; });

implements!(PublicKey: Plain + Clone + Debug);
methods!(PublicKey {
    fn parse(name: &str, pem: &[u8]) -> Result<PublicKey>;
    fn read(path: &Path) -> Result<PublicKey>;
    fn pem(this: &PublicKey) -> String;
    fn id(this: &PublicKey) -> String;
});

implements!(Question<'static>: Plain + Copy + Debug);
variants!(Question { Card(&Card), Call(&Call), Repeat(&Call), SetUp(Language), });

implements!(Receipt: Plain + Clone + Debug);
methods!(Receipt {
    fn evidence_ref(this: &Receipt) -> String;
    fn same_run(this: &Receipt, other: &Receipt) -> bool;
});

implements!(Replay: Plain + Clone + Debug + Serialize);
fields!(Replay { same: bool, parted: Option<String>, outcome: Outcome, });

implements!(RoundTrip: Plain + Clone + Debug + Default + Serialize);
fields!(RoundTrip {
    restatement: Option<String>,
    agrees: Option<bool>,
    reason: String,
    diverged: bool,
});
methods!(RoundTrip { fn judgement(this: &RoundTrip) -> Judgement; });

implements!(Ruling: Plain + Clone + Debug + DeserializeOwned + Display + Eq + Serialize);
variants!(exhaustive Ruling {
    Pass { evidence_ref: String, detail: String },
    Fail { reason: String, detail: String },
    Indeterminate { cause: String, detail: String },
});
methods!(Ruling { fn is_pass(this: &Ruling) -> bool; });

implements!(SavedProgram: Plain + Clone + Debug + Serialize);
fields!(SavedProgram {
    name: String,
    versions: Vec<Version>,
    approval: Option<Approval>,
    needs_no_approval: bool,
    record: TrackRecord,
    problem: Option<String>,
});

implements!(Schema: Shared + Clone + Debug + DeserializeOwned + Serialize + TryFrom<Value>);
methods!(Schema {
    fn as_json(this: &Schema) -> &Value;
    fn check(this: &Schema, value: &Value) -> Result<(), String>;
});

implements!(Script<'static>: Plain + Copy + Debug);
fields!(Script<'static> { language: Language, file: &str, source: &str, });
const _: usize = Script::LARGEST;

implements!(Settings: Shared + Clone);
fields!(Settings {
    home: Home,
    model: Option<Endpoint>,
    generalist: Option<PathBuf>,
    variables: BTreeMap<String, String>,
    ca_file: Option<PathBuf>,
    confinement: Confinement,
    toolchains: Vec<PathBuf>,
    test_commands: BTreeMap<PathBuf, String>,
    keep_days: u32,
    flow_steps: usize,
    mcp: BTreeMap<String, McpServer>,
    publishers: BTreeMap<String, PathBuf>,
    registry: Option<String>,
    tools: BTreeMap<String, Arc<dyn ToolServer>>,
});
methods!(Settings { fn new(home: Home) -> Settings; fn from_env() -> Result<Settings>; });

implements!(Shape: Plain + Clone + Debug + Serialize);
fields!(exhaustive Shape { rows: u64, columns: Vec<String>, });

implements!(Site: Plain + Clone + Debug + Display + FromStr<Err = String> + Hash + Ord);

implements!(Spend: Plain + AddAssign + Copy + Debug + Default + DeserializeOwned + Eq + Serialize);
fields!(Spend { calls: u64, tokens: u64, time_ms: u64, written: u64, files: u64 });

implements!(State: Plain + Copy + Debug + Default + DeserializeOwned + Eq + Serialize);
variants!(exhaustive State { Done, Incomplete, Error, });

implements!(Statement: Plain + Clone + Debug + DeserializeOwned + Serialize);
fields!(Statement {
    workspace: Digest,
    ignore_rules: BTreeMap<String, String>,
    program: Option<Attribution>,
    plan: Vec<String>,
    counts: Counts,
    base: Option<String>,
    changed_tests: Vec<String>,
    confinement: Confinement,
    network: bool,
    evidence_ref: String,
    issued: String,
});

implements!(Step: Plain + Clone + Debug + Serialize);
fields!(Step { by: Actor, what: String, result: &'static str, detail: Option<String>, });

implements!(Stop: Plain + Copy + Debug + Default + DeserializeOwned + Eq + Serialize);
variants!(Stop {
    Done,
    Held,
    LongWayOff,
    Incomplete,
    GaveUp,
    Limit,
    Cancelled,
    Declined,
    Question,
    NeedsLook,
    Error,
});

implements!(TaskReport: Plain + Clone + Debug + Serialize);
fields!(TaskReport {
    summary: TaskSummary,
    digest: Digest,
    workspace: Option<PathBuf>,
    mode: Mode,
    input: Value,
    outcome: Option<Outcome>,
    steps: Vec<Step>,
    whitelist: Whitelist,
    unused: Vec<Entry>,
    narrowest: Whitelist,
    denied: Whitelist,
    parent: Option<String>,
    children: Vec<TaskSummary>,
    is_flow: bool,
});

implements!(TaskState: Plain + Copy + Debug + Display + Eq + Serialize);
variants!(exhaustive TaskState { Running, Finishing, Done, Incomplete, NeedsYourLook, });

implements!(TaskSummary: Plain + Clone + Debug + Serialize);
fields!(TaskSummary {
    task: String,
    program: String,
    created: String,
    state: TaskState,
    why: Option<String>,
    spend: Option<Spend>,
});

implements!(Terms: Plain + Clone + Debug + Default);
fields!(Terms { mode: Option<Mode>, anywhere: bool, later_versions: bool, });

implements!(TestOptions: Plain + Clone + Debug + Default + DeserializeOwned + Serialize);
fields!(TestOptions {
    allow_changes: bool,
    network: bool,
    command: Option<String>,
    build_dir: Option<PathBuf>,
    statement_file: Option<PathBuf>,
});

implements!(ToolDescription: Plain + Clone + Debug + DeserializeOwned + Serialize);
fields!(exhaustive ToolDescription { description: String, parameters: Value, });

implements!(Toolchain: Plain + Clone + Debug + Serialize);
fields!(Toolchain { name: &'static str, found: Option<String>, hint: &'static str, });

implements!(TrackRecord: Plain + Copy + Debug + Default + Serialize);
fields!(TrackRecord { runs: u64, done: u64, long_way: u64, held: u64, spend: Spend });

implements!(Trial: Plain + Clone + Debug + Serialize);
fields!(Trial { misses: Vec<String>, outcome: Outcome, });

implements!(Verdict: Plain + Clone + Debug);
variants!(exhaustive Verdict { Pass(Receipt), Fail(Grounds), Indeterminate(Grounds), });
methods!(Verdict {
    fn from_checkpoint(judge: &Judgement, evidence: Verdict) -> Verdict;
    fn all(verdicts: impl IntoIterator<Item = Verdict>) -> Verdict;
    fn disposition(this: &Verdict) -> Disposition;
    fn is_pass(this: &Verdict) -> bool;
    fn is_indeterminate(this: &Verdict) -> bool;
    fn evidence_ref(this: &Verdict) -> Option<String>;
    fn ruling(this: &Verdict) -> Ruling;
});

implements!(Verification: Plain + Clone + Debug);
fields!(Verification {
    verdict: Verdict,
    plan: Vec<String>,
    counts: Counts,
    failures: Vec<Failure>,
    confinement: Confinement,
    statement: Option<Value>,
});

implements!(Version: Plain + Clone + Debug + DeserializeOwned + Serialize);
fields!(Version { version: usize, digest: Digest, why: String, saved: String });

implements!(Whitelist: Plain + Clone + Debug + Default + DeserializeOwned + Eq + From<Vec<Entry>>);
implements!(Whitelist: FromIterator<Entry> + Serialize);
methods!(Whitelist {
    fn entries(this: &Whitelist) -> &[Entry];
    fn is_empty(this: &Whitelist) -> bool;
    fn covers(this: &Whitelist, entry: &Entry) -> bool;
    fn beyond(this: &Whitelist, other: &Whitelist) -> Vec<Entry>;
    fn intersect(this: &Whitelist, other: &Whitelist) -> Whitelist;
    fn is_consequential(this: &Whitelist) -> bool;
    fn reaches_files(this: &Whitelist) -> bool;
});

implements!(WorkPath: Plain + Clone + Debug + Default + DeserializeOwned + Display);
implements!(WorkPath: FromStr<Err = String> + Hash + Ord + Serialize);
const _: WorkPath = WorkPath::ROOT;
methods!(WorkPath { fn is_root(this: &WorkPath) -> bool; fn as_str(this: &WorkPath) -> &str; });

#[cfg(feature = "worker")]
implements!(WorkerTerms: Plain + Clone + Debug);
#[cfg(feature = "worker")]
fields!(WorkerTerms { queue: String, whitelist: Whitelist, job: Job, slots: usize });
#[cfg(feature = "worker")]
methods!(WorkerTerms {
    fn new(queue: impl Into<String>, whitelist: Whitelist, job: Job) -> WorkerTerms;
});

const _: fn(&str) -> Cow<'_, str> = harmless;
const _: fn(&str) -> Cow<'_, str> = harmless_line;
const _: fn(&str) -> String = harmless_json;
const _: fn(Result<u8>) -> std::result::Result<u8, Error> = |result| result;
const _: fn(&Error) -> Outcome = |error| error.into();
const _: fn(CancellationToken) -> tokio_util::sync::CancellationToken = |token| token;
const _: Nobody = Nobody;

fn io_error<E: Into<std::io::Error>>(doing: &str, path: &Path, cause: E) -> Error {
    Error::io(doing, path)(cause)
}

fn review(restater: &dyn Restater, text: &str, shape: &Shape, cancel: &CancellationToken) {
    can_be_spawned::<RoundTrip>(round_trip(restater, text, text, shape, cancel));
}

/// A flow's `load` need not be `Send`.
async fn flow(host: &Host, load: impl Fn(&str) -> Result<Program>) -> Result<Outcome> {
    host.flow(&any::<Flow>(), load, &any::<Job>(), &any::<Executor>()).await
}

#[cfg(feature = "worker")]
async fn work(host: &Host, terms: WorkerTerms, ready: impl FnOnce()) -> Result<()> {
    host.work(terms, any::<CancellationToken>(), ready).await
}

/// Implements each trait with the methods that it was released with.
struct Embedder;

impl PromptHost for Embedder {
    fn can_ask(&self) -> bool {
        any()
    }

    fn approver(&self) -> Box<dyn Approver> {
        any()
    }
}

#[async_trait]
impl Approver for Embedder {
    async fn approve(&self, _: Question<'_>) -> Option<Answer> {
        any()
    }

    async fn answer(&self, _: &str, _: &str, _: Option<&str>) -> Option<String> {
        any()
    }
}

#[async_trait]
impl Restater for Embedder {
    async fn restate(&self, _: &str, _: &Shape) -> Result<String, String> {
        any()
    }

    async fn judge(&self, _: &str, _: &str) -> Result<Agreement, String> {
        any()
    }
}

#[async_trait]
impl ToolServer for Embedder {
    async fn describe(&self, _: &str) -> Result<ToolDescription, String> {
        any()
    }

    async fn call(&self, _: &str, _: Map<String, Value>) -> Result<Value, String> {
        any()
    }
}
