//! What one store holds. Each run of a component gets a fresh one.

use super::bindings::types::CallError;
use super::handover::Handover;
use super::memory::Memory;
use super::script_place::ScriptPlace;
use super::wasi::clocks::{SteadyClock, WallClock};
use super::wasi::http::HttpHooks;
use crate::capabilities::Capabilities;
use crate::capabilities::files::{Files, OpenFile, Packages};
use crate::capabilities::printed::Printed;
use crate::capabilities::web::{LARGEST_HEADERS, Overlap};
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::gate::paths::FileId;
use crate::rules::language::Language;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::schema::Schema;
use bytes::Bytes;
use std::sync::{Arc, Weak};
use wasmtime::Result;
use wasmtime::component::{HasSelf, ResourceTable};
use wasmtime_wasi::p2::pipe::MemoryInputPipe;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtx, WasiHttpCtxView, WasiHttpView};

pub struct GuestSetup {
    pub gate: Gate,
    pub capabilities: Arc<Capabilities>,
    pub arguments: Vec<String>,
    /// Only a command or a main script has one.
    pub stdin: Option<Bytes>,
    pub output_schema: Option<Schema>,
    pub printed: Arc<Printed>,
    pub time_zone: String,
    pub listings_have_inodes: bool,
    pub script: Option<RunningScript>,
    pub handover: Option<Arc<Handover>>,
}

/// What a runtime is running.
pub struct RunningScript {
    pub program: Program,
    pub place: ScriptPlace,
    pub packages: Option<Packages>,
    pub is_preview: bool,
}

/// What a guest's latest `stat` found. WASI's answer has no mode, so `modes` gives it from here.
pub struct LastSeen {
    pub mode: u32,
    pub path: WorkPath,
    pub file: Option<Weak<OpenFile>>,
}

/// Files that are still open when their guest is dropped were left half-way, and must not land.
struct OwnFiles {
    files: Files,
    gate: Gate,
}

impl Drop for OwnFiles {
    fn drop(&mut self) {
        self.files.abandon(&self.gate);
    }
}

pub struct Guest {
    /// It comes before the table, so that it is dropped before the open files are.
    own_files: OwnFiles,
    pub last_seen: Option<LastSeen>,
    /// The entry that a listing has just given, until the guest names another path.
    pub just_listed: Option<(WorkPath, FileId)>,
    pub listings_have_inodes: bool,
    pub gate: Gate,
    pub capabilities: Arc<Capabilities>,
    pub table: ResourceTable,
    pub memory: Memory,
    pub arguments: Vec<String>,
    pub stdin: MemoryInputPipe,
    pub printed: Arc<Printed>,
    pub random: blake3::OutputReader,
    /// What a generalist's output must fit.
    pub output_schema: Option<Schema>,
    /// A command's stdout is its output. Any other guest's is more of its log.
    pub is_command: bool,
    pub script: Option<RunningScript>,
    /// Only a generalist has one.
    pub handover: Option<Arc<Handover>>,
    /// What a runtime has said that its script exits with.
    pub exit_status: Option<u8>,
    pub time_zone: String,
    pub requests: Overlap,
    wasi: WasiCtx,
    http: WasiHttpCtx,
    http_hooks: HttpHooks,
}

/// For `add_to_linker`, with [`itself`]: an interface that `Guest` implements.
pub type Own = HasSelf<Guest>;

pub fn itself(guest: &mut Guest) -> &mut Guest {
    guest
}

/// Stops a guest where it stands, for a halt that the budget already has.
pub fn run_has_ended() -> wasmtime::Error {
    wasmtime::format_err!("the run has ended")
}

impl Guest {
    pub fn new(setup: GuestSetup) -> Self {
        let gate = setup.gate;
        let mut table = ResourceTable::new();
        table.set_max_capacity(gate.budget().limits().size(Limit::Handles));
        // This context has no files, variables or streams: the host's own interfaces supply those.
        let mut wasi = WasiCtx::builder();
        wasi.allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false);
        wasi.wall_clock(WallClock(gate.clone())).monotonic_clock(SteadyClock(gate.clone()));
        let mut http = WasiHttpCtx::new();
        http.set_field_size_limit(LARGEST_HEADERS);
        let mut files = setup.capabilities.files.for_a_guest();
        if let Some(script) = &setup.script {
            files = files.for_a_script(script.packages.clone(), script.program.is_main());
        }
        let language = setup.script.as_ref().map(|script| script.program.language());
        Self {
            own_files: OwnFiles { files, gate: gate.clone() },
            last_seen: None,
            just_listed: None,
            listings_have_inodes: setup.listings_have_inodes,
            table,
            memory: Memory::new(
                gate.budget().claim_memory(),
                setup.printed.clone(),
                language == Some(Language::JavaScript),
            ),
            arguments: setup.arguments,
            is_command: setup.stdin.is_some(),
            stdin: MemoryInputPipe::new(setup.stdin.unwrap_or_default()),
            printed: setup.printed,
            random: gate.random_stream(),
            output_schema: setup.output_schema,
            script: setup.script,
            handover: setup.handover,
            exit_status: None,
            time_zone: setup.time_zone,
            requests: Overlap::default(),
            wasi: wasi.build(),
            http,
            http_hooks: HttpHooks { gate: gate.clone(), capabilities: setup.capabilities.clone() },
            capabilities: setup.capabilities,
            gate,
        }
    }

    /// The file capability, and the gate that each of its calls takes.
    pub fn files(&self) -> (&Files, &Gate) {
        (&self.own_files.files, &self.gate)
    }

    pub fn own_files(&self) -> &Files {
        &self.own_files.files
    }

    pub fn own_files_mut(&mut self) -> &mut Files {
        &mut self.own_files.files
    }

    /// Ends the run, and stops the guest where it stands.
    pub fn trap(&self, halt: Halt) -> wasmtime::Error {
        self.gate.budget().halt(halt);
        run_has_ended()
    }

    /// Gives the guest a fault as a value, unless it ends the run.
    pub fn answer<T>(&self, answer: Result<T, Fault>) -> Result<Result<T, CallError>> {
        match answer {
            Ok(value) => Ok(Ok(value)),
            Err(Fault::Halt(halt)) => Err(self.trap(halt)),
            Err(fault @ Fault::Denied(_)) => Ok(Err(CallError::Denied(fault.to_string()))),
            Err(fault) => Ok(Err(CallError::Failed(fault.to_string()))),
        }
    }
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

impl WasiHttpView for Guest {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        WasiHttpCtxView { hooks: &mut self.http_hooks, table: &mut self.table, ctx: &mut self.http }
    }
}
