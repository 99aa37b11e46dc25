//! The second enforcement: the linker holds only what the ceiling allows.

use super::admission::split;
use super::bindings as host;
use super::guest::Guest;
use super::interfaces::{environment, sockets};
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::program::Program;
use wasmtime::Result;
use wasmtime::component::{Component, HasData, HasSelf, Linker, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
use wasmtime_wasi::p2::bindings as wasi;

pub const PACKAGE: &str = "subharness:host/";

/// What a component is run as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Program,
    Generalist,
    /// One of the host's own script runtimes, which imports everything and leaves it to the gate.
    Runtime,
}

/// One of the host's own interfaces.
pub struct Capability {
    pub interface: &'static str,
    /// The entry that opens it to a program, as a person would write it.
    pub entry: Option<&'static str>,
    opened_by: fn(&Entry) -> bool,
    link: fn(&mut Linker<Guest>) -> Result<()>,
}

type Own = HasSelf<Guest>;

fn own(guest: &mut Guest) -> &mut Guest {
    guest
}

macro_rules! capability {
    ($interface:ident) => {
        capability!($interface, None, |_| false)
    };
    ($interface:ident, $entry:literal, $opened_by:pat) => {
        capability!($interface, Some($entry), |entry| matches!(entry, $opened_by))
    };
    ($interface:ident, $entry:expr, $opened_by:expr) => {
        Capability {
            interface: stringify!($interface),
            entry: $entry,
            opened_by: $opened_by,
            link: |linker| host::$interface::add_to_linker::<Guest, Own>(linker, own),
        }
    };
}

pub static CAPABILITIES: [Capability; 15] = [
    capability!(types),
    capability!(files),
    capability!(web),
    capability!(variables),
    capability!(belt),
    capability!(shell, "bash", Entry::Shell),
    capability!(model, "model", Entry::Model),
    capability!(review, "model", Entry::Model),
    capability!(tests, "tests", Entry::Tests),
    capability!(verdicts, "tests", Entry::Tests),
    capability!(sql, "sql:PATH", Entry::Sql(_)),
    capability!(ask, "ask", Entry::Ask),
    capability!(memory, "memory", Entry::Memory),
    capability!(programs, "call:PROGRAM", Entry::Call(_)),
    capability!(tools, "mcp:SERVER/TOOL", Entry::Mcp(..)),
];

impl Capability {
    pub fn is_open(&self, whitelist: &Whitelist, role: Role) -> bool {
        match role {
            _ if self.interface == "types" => true,
            Role::Generalist => matches!(self.interface, "belt" | "model"),
            _ if self.interface == "belt" => false,
            Role::Runtime => true,
            // Those with no entry of their own are WASI in another shape, and as inert.
            Role::Program => self.entry.is_none() || whitelist.has(self.opened_by),
        }
    }
}

/// The host's interfaces that a component in this role may import.
pub fn open_interfaces(whitelist: &Whitelist, role: Role) -> Vec<&'static str> {
    let open = CAPABILITIES.iter().filter(|capability| capability.is_open(whitelist, role));
    open.map(|capability| capability.interface).collect()
}

/// The entries that a program's imports need, whether or not it calls them.
pub fn entries_for_imports(program: &Program) -> Vec<Entry> {
    let imported = |capability: &&Capability| {
        program
            .imports()
            .iter()
            .any(|import| split(import).0.strip_prefix(PACKAGE) == Some(capability.interface))
    };
    let entries = program.ceiling().whitelist.entries();
    CAPABILITIES
        .iter()
        .filter(imported)
        .filter_map(|capability| {
            entries.iter().find(|entry| (capability.opened_by)(entry)).cloned()
        })
        .collect()
}

pub fn build(component: &Component, whitelist: &Whitelist, role: Role) -> Result<Linker<Guest>> {
    let (mut linker, kind) = (Linker::new(component.engine()), component.component_type());
    let imported: Vec<&str> = kind.imports(component.engine()).map(|(name, _)| name).collect();
    // Defining an interface takes time at every start, so those that are not imported are left out.
    let imports = |start: &str| imported.iter().any(|import| import.starts_with(start));
    for capability in CAPABILITIES.iter().filter(|capability| capability.is_open(whitelist, role)) {
        if imports(&format!("{PACKAGE}{}", capability.interface)) {
            (capability.link)(&mut linker)?;
        }
    }
    link_harmless_wasi(&mut linker)?;
    // These ask the gate, which denies whatever the whitelist lacks.
    environment::link(&mut linker)?;
    if imports("wasi:filesystem/") {
        wasi::filesystem::types::add_to_linker::<Guest, Own>(&mut linker, own)?;
        wasi::filesystem::preopens::add_to_linker::<Guest, Own>(&mut linker, own)?;
    }
    if imports("wasi:http/") {
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    }
    if imports("wasi:sockets/") {
        sockets::link(&mut linker)?;
    }
    Ok(linker)
}

/// Streams, clocks, randomness and the guest's own standard streams, none of which leads outside.
fn link_harmless_wasi(linker: &mut Linker<Guest>) -> Result<()> {
    struct Table;
    impl HasData for Table {
        type Data<'a> = &'a mut ResourceTable;
    }
    wasi::io::error::add_to_linker::<Guest, Table>(linker, |guest| &mut guest.table)?;
    wasi::io::poll::add_to_linker::<Guest, Table>(linker, |guest| &mut guest.table)?;
    wasi::io::streams::add_to_linker::<Guest, Table>(linker, |guest| &mut guest.table)?;
    wasi::clocks::wall_clock::add_to_linker::<Guest, WasiClocks>(linker, Guest::clocks)?;
    wasi::clocks::monotonic_clock::add_to_linker::<Guest, WasiClocks>(linker, Guest::clocks)?;
    wasi::random::random::add_to_linker::<Guest, Own>(linker, own)?;
    wasi::random::insecure::add_to_linker::<Guest, Own>(linker, own)?;
    wasi::random::insecure_seed::add_to_linker::<Guest, Own>(linker, own)?;
    wasi::cli::stdin::add_to_linker::<Guest, Own>(linker, own)?;
    wasi::cli::stdout::add_to_linker::<Guest, Own>(linker, own)?;
    wasi::cli::stderr::add_to_linker::<Guest, Own>(linker, own)?;
    wasi::cli::exit::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    wasi::cli::terminal_input::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    wasi::cli::terminal_output::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    wasi::cli::terminal_stdin::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    wasi::cli::terminal_stdout::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    wasi::cli::terminal_stderr::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)
}
