//! What a component may import and must export. It is decided before anything is compiled.

use super::ceiling::Whitelist;
use super::entry::Entry;
use super::error::{Error, ErrorKind, Result};
use super::program::Program;
use super::script_check;
use super::text::shorten;
use super::wasi_proposals::Proposal;
use strum::VariantArray;
use wasmparser::WasmFeatures;

/// The host's own WIT package.
pub const PACKAGE: &str = "subharness:host/";
/// That of the host's WASI, and of the preview 1 adapter's imports.
pub const WASI_VERSION: &str = "0.2.12";
/// The one module that a core module may import from.
pub const PREVIEW_1: &str = "wasi_snapshot_preview1";

/// WASI that any component may import. The gate denies whatever in it the whitelist lacks.
const WASI: [&str; 29] = [
    "io/error",
    "io/poll",
    "io/streams",
    "clocks/wall-clock",
    "clocks/monotonic-clock",
    "random/random",
    "random/insecure",
    "random/insecure-seed",
    "cli/environment",
    "cli/exit",
    "cli/stdin",
    "cli/stdout",
    "cli/stderr",
    "cli/terminal-input",
    "cli/terminal-output",
    "cli/terminal-stdin",
    "cli/terminal-stdout",
    "cli/terminal-stderr",
    "filesystem/types",
    "filesystem/preopens",
    "http/types",
    "http/outgoing-handler",
    "sockets/network",
    "sockets/instance-network",
    "sockets/ip-name-lookup",
    "sockets/tcp",
    "sockets/udp",
    "sockets/tcp-create-socket",
    "sockets/udp-create-socket",
];

/// Shared memories pass by the memory limit, and no supported toolchain needs the rest.
pub fn refused_features() -> WasmFeatures {
    WasmFeatures::THREADS
        | WasmFeatures::MEMORY64
        | WasmFeatures::GC
        | WasmFeatures::EXCEPTIONS
        | WasmFeatures::CM_ASYNC
}

/// What a component is run as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Program,
    Generalist,
    /// One of the host's own script runtimes, which imports everything and leaves it to the gate.
    Runtime,
}

/// An exported interface through which a component is run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Export {
    Job,
    Command,
    LongWay,
    Script,
}

impl Export {
    /// The start of its name in any version that this host runs.
    pub fn prefix(self) -> &'static str {
        match self {
            Self::Job => "subharness:host/job@1.",
            Self::Command => "wasi:cli/run@0.2.",
            Self::LongWay => "subharness:host/long-way@1.",
            Self::Script => "subharness:host/script@1.",
        }
    }
}

impl Role {
    /// A component in this role needs one of these, and the first that it has is run.
    pub fn exports(self) -> &'static [Export] {
        match self {
            Self::Program => &[Export::Job, Export::Command],
            Self::Generalist => &[Export::LongWay],
            Self::Runtime => &[Export::Script],
        }
    }
}

/// One of the host's own interfaces, named as in `wit/`.
#[derive(Debug, Clone, Copy, PartialEq, strum::EnumString, strum::IntoStaticStr, VariantArray)]
#[strum(serialize_all = "kebab-case")]
pub enum Interface {
    Types,
    Files,
    Modes,
    Web,
    Variables,
    Belt,
    Runtime,
    Shell,
    Model,
    Review,
    Tests,
    Verdicts,
    Sql,
    Ask,
    Memory,
    Programs,
    Tools,
}

/// The entry that a program needs in order to import an interface.
struct Needs {
    /// As a person would write it.
    spelling: &'static str,
    is_met_by: fn(&Entry) -> bool,
}

impl Interface {
    /// For a proposed interface of WASI, the host's own that it stands for.
    fn of_import(import: &str) -> Option<Self> {
        if let Some(proposal) = Proposal::of_import(import) {
            return Some(Self::behind(proposal));
        }
        let (name, _) = split_version(import);
        name.strip_prefix(PACKAGE)?.parse().ok()
    }

    fn behind(proposal: Proposal) -> Self {
        match proposal {
            Proposal::Config => Self::Variables,
            // Every guest has a log.
            Proposal::Logging => Self::Types,
            Proposal::KeyValueStore(_)
            | Proposal::KeyValueAtomics(_)
            | Proposal::KeyValueBatch(_) => Self::Memory,
        }
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    fn needs(self) -> Option<Needs> {
        let needs = |spelling, is_met_by| Some(Needs { spelling, is_met_by });
        match self {
            // These are WASI in another shape, and are left to the gate as WASI is.
            Self::Files | Self::Modes | Self::Web | Self::Variables => None,
            Self::Types | Self::Belt | Self::Runtime => None,
            Self::Shell => needs("bash", Entry::is_shell),
            Self::Model | Self::Review => needs("model", |entry| *entry == Entry::Model),
            Self::Tests | Self::Verdicts => needs("tests", |entry| *entry == Entry::Tests),
            Self::Sql => needs("sql:PATH", |entry| matches!(entry, Entry::Sql(_))),
            Self::Ask => needs("ask", |entry| *entry == Entry::Ask),
            Self::Memory => needs("memory", |entry| *entry == Entry::Memory),
            Self::Programs => needs("call:PROGRAM", |entry| matches!(entry, Entry::Call(_))),
            Self::Tools => needs("mcp:SERVER/TOOL", |entry| matches!(entry, Entry::Mcp(..))),
        }
    }

    fn is_open(self, whitelist: &Whitelist, role: Role) -> bool {
        match role {
            Role::Generalist => matches!(self, Self::Types | Self::Belt | Self::Model),
            Role::Program | Role::Runtime if self == Self::Belt => false,
            Role::Runtime => true,
            Role::Program if self == Self::Runtime => false,
            Role::Program => self.needs().is_none_or(|needs| whitelist.has(needs.is_met_by)),
        }
    }
}

/// The host's interfaces that a component in this role may import.
pub fn open_interfaces(whitelist: &Whitelist, role: Role) -> Vec<Interface> {
    let all = Interface::VARIANTS.iter().copied();
    all.filter(|interface| interface.is_open(whitelist, role)).collect()
}

pub fn is_open(proposal: Proposal, whitelist: &Whitelist, role: Role) -> bool {
    Interface::behind(proposal).is_open(whitelist, role)
}

/// The entries that a program's imports need, whether or not it calls them.
pub fn entries_for_imports(program: &Program) -> Vec<Entry> {
    let whitelist = program.ceiling().whitelist.entries();
    let mut entries = Vec::new();
    for import in program.imports() {
        if let Some(needs) = Interface::of_import(import).and_then(Interface::needs) {
            entries.extend(whitelist.iter().find(|entry| (needs.is_met_by)(entry)).cloned());
        }
    }
    entries
}

/// With no entry, such a program still has scratch files.
pub fn imports_files(program: &Program) -> bool {
    program.imports().iter().any(|import| {
        import == PREVIEW_1
            || import.starts_with("wasi:filesystem/")
            || matches!(Interface::of_import(import), Some(Interface::Files | Interface::Modes))
    })
}

/// Whether a program runs as a command does, with streams, and not by a call with its input.
pub fn has_stdin(program: &Program) -> bool {
    if program.script().is_some() {
        return program.is_main();
    }
    let is_job = |name: &String| name.starts_with(Export::Job.prefix());
    program.manifest().invoke.is_none() && !program.outline().exports.iter().any(is_job)
}

/// Splits `package/interface@version`.
pub fn split_version(name: &str) -> (&str, &str) {
    name.split_once('@').unwrap_or((name, ""))
}

/// What stands against one import.
#[derive(Debug, PartialEq)]
enum Objection {
    NeedsEntry(&'static str),
    /// No entry would clear it, for this reason.
    NotProvided(String),
}

fn not_provided(why: impl Into<String>) -> Option<Objection> {
    Some(Objection::NotProvided(why.into()))
}

fn object_to_core_import(import: &str) -> Option<Objection> {
    if import == PREVIEW_1 {
        return None;
    }
    not_provided("is not WASI preview 1, which is all that a core module may import")
}

fn object_to_wasi(interface: &str, version: &str) -> Option<Objection> {
    let provided = Proposal::versions_of(&format!("wasi:{interface}"));
    if !provided.is_empty() {
        let provided = provided.join(" and ");
        return not_provided(format!("is version {version}, and this host has {provided}"));
    }
    if !version.starts_with("0.2.") {
        return not_provided(format!("is WASI {version}, and this host supports WASI 0.2"));
    }
    if !WASI.contains(&interface) {
        return not_provided("is a part of WASI that this host does not provide");
    }
    None
}

fn object_to_import(import: &str, whitelist: &Whitelist, role: Role) -> Option<Objection> {
    let (name, version) = split_version(import);
    let is_proposal = Proposal::of_import(import).is_some();
    if !is_proposal && let Some(interface) = name.strip_prefix("wasi:") {
        return object_to_wasi(interface, &shorten(version, 20));
    }
    let Some(interface) = Interface::of_import(import) else {
        return not_provided("is not an interface of this host");
    };
    if !is_proposal && !version.starts_with("1.") {
        return not_provided("is not version 1 of this host's interfaces");
    }
    if interface.is_open(whitelist, role) {
        return None;
    }
    if role != Role::Program {
        return not_provided("is not for a generalist, which has the belt");
    }
    match interface.needs() {
        Some(needs) => Some(Objection::NeedsEntry(needs.spelling)),
        None if interface == Interface::Runtime => not_provided("is only for the host's runtimes"),
        None => not_provided("is only for a generalist"),
    }
}

pub fn not_admitted(program: &Program, why: &str) -> Error {
    Error::new(ErrorKind::NotAdmitted, format!("{} {why}", program.name()))
}

/// Holds a component's imports against its whitelist, and its exports against its role. A script
/// must compile, and have what it imports.
pub fn check(program: &Program, role: Role) -> Result<()> {
    script_check::check(program)?;
    check_has_shell(program)?;
    check_imports(program, role)?;
    if let Some(wanted) = missing_export(program, role) {
        let help = "build it against this host's WIT or as a WASI command, \
            or call one of a component's functions with --invoke NAME";
        return Err(not_admitted(program, &format!("does not export {wanted}")).with_help(help));
    }
    Ok(())
}

/// Native code runs only under an entry that says so on the card.
fn check_has_shell(program: &Program) -> Result<()> {
    if !program.is_native() || program.ceiling().whitelist.covers(&Entry::Shell) {
        return Ok(());
    }
    let help = "add `bash` to its manifest's whitelist, or with no manifest give --allow bash; \
        to use the web it needs `bash:web`";
    Err(not_admitted(program, "runs as native code, which needs \"bash\"").with_help(help))
}

/// Reports every import outside the whitelist at once.
fn check_imports(program: &Program, role: Role) -> Result<()> {
    let mut objections = Vec::new();
    for import in program.imports() {
        let objection = if program.outline().is_module {
            object_to_core_import(import)
        } else {
            object_to_import(import, &program.ceiling().whitelist, role)
        };
        if let Some(objection) = objection {
            let (name, _) = split_version(import);
            objections.push((shorten(name, 100), objection));
        }
    }
    if objections.is_empty() {
        return Ok(());
    }

    let width = objections.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let entries_would_do =
        objections.iter().all(|(_, objection)| matches!(objection, Objection::NeedsEntry(_)));
    let mut message = "imports what this host does not provide".to_owned();
    if entries_would_do {
        message = "imports more than its whitelist allows".to_owned();
    }
    for (name, objection) in objections {
        let why = match objection {
            Objection::NeedsEntry(entry) => format!("needs \"{entry}\""),
            Objection::NotProvided(why) => why,
        };
        message += &format!("\n  {name:width$}   {why}");
    }
    let help = if !entries_would_do {
        "no entry can allow that; build it for WASI 0.2 without those imports, \
         or compose it with a component that has them"
    } else if program.has_manifest() {
        "add the entry to subharness.toml, or remove the call"
    } else {
        "give it the entry with --allow or a manifest, or remove the call"
    };
    Err(not_admitted(program, &message).with_help(help))
}

/// What a component would have to export, and does not.
fn missing_export(program: &Program, role: Role) -> Option<String> {
    let outline = program.outline();
    if role == Role::Program && outline.is_module {
        // The outline of a core module lists no other export.
        return outline.exports.is_empty().then(|| "_start".into());
    }
    // A script is run by its runtime, and a function to invoke is found once it is compiled.
    if role == Role::Program && (outline.script.is_some() || program.manifest().invoke.is_some()) {
        return None;
    }
    let mut wanted = Vec::new();
    for export in role.exports() {
        if outline.exports.iter().any(|name| name.starts_with(export.prefix())) {
            return None;
        }
        wanted.push(export.prefix().trim_end_matches('.'));
    }
    Some(wanted.join(" or "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    fn is_allowed(import: &str, entries: &[&str], role: Role) -> bool {
        object_to_import(import, &whitelist(entries), role).is_none()
    }

    #[test]
    fn an_interface_needs_its_own_entry() {
        let shell = "subharness:host/shell@1.0.0";

        assert!(is_allowed(shell, &["bash"], Role::Program));
        assert_eq!(
            object_to_import(shell, &whitelist(&["write", "tests"]), Role::Program),
            Some(Objection::NeedsEntry("bash"))
        );
    }

    #[test]
    fn only_a_generalist_has_the_belt_and_it_has_nothing_else_but_the_model() {
        let belt = "subharness:host/belt@1.0.0";

        assert!(!is_allowed(belt, &["bash", "model"], Role::Program));
        assert!(!is_allowed(belt, &[], Role::Runtime));
        assert_eq!(
            open_interfaces(&whitelist(&["bash"]), Role::Generalist),
            [Interface::Types, Interface::Belt, Interface::Model]
        );
    }

    #[test]
    fn another_version_or_package_is_not_provided() {
        assert!(is_allowed("wasi:io/poll@0.2.6", &[], Role::Program));
        for import in [
            "wasi:io/poll@0.3.0",
            "wasi:keyvalue/store@0.2.0",
            "subharness:host/files@2.0.0",
            "other:host/files@1.0.0",
        ] {
            assert!(!is_allowed(import, &["write"], Role::Program), "{import}");
        }
    }
}
