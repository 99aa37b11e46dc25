//! Defines what a component imports. Of the host's own interfaces it gets only those that its
//! whitelist opens. WASI is defined for all, and whatever in it leads outside asks the gate.

use super::guest::{Guest, Own, itself};
use super::{wasi, wit};
use crate::rules::admission::{PACKAGE, Role, is_open, open_interfaces};
use crate::rules::ceiling::Whitelist;
use crate::rules::wasi_proposals::Proposal;
use wasmtime::Result;
use wasmtime::component::{Component, HasData, Linker, LinkerInstance, ResourceTable};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::clocks::{WasiClocks, WasiClocksView};
use wasmtime_wasi::p2::bindings::{cli, clocks, filesystem, io, random};

pub fn build(component: &Component, whitelist: &Whitelist, role: Role) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(component.engine());
    let component_type = component.component_type();
    let imported: Vec<&str> =
        component_type.imports(component.engine()).map(|(name, _)| name).collect();
    // Defining an interface takes time at every start, so those that are not imported are left out.
    let imports = |prefix: &str| imported.iter().any(|import| import.starts_with(prefix));

    for interface in open_interfaces(whitelist, role) {
        if imports(&format!("{PACKAGE}{}", interface.name())) {
            wit::link(&mut linker, interface)?;
        }
    }
    link_harmless_wasi(&mut linker)?;
    wasi::environment::link(&mut linker)?;
    if imports("wasi:filesystem/") {
        filesystem::types::add_to_linker::<Guest, Own>(&mut linker, itself)?;
        filesystem::preopens::add_to_linker::<Guest, Own>(&mut linker, itself)?;
    }
    if imports("wasi:http/") {
        wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;
    }
    if imports("wasi:sockets/") {
        wasi::sockets::link(&mut linker)?;
    }
    for import in &imported {
        if let Some(proposal) = Proposal::of_import(import)
            && is_open(proposal, whitelist, role)
        {
            link_proposal(&mut linker.instance(import)?, proposal)?;
        }
    }
    Ok(linker)
}

fn link_proposal(interface: &mut LinkerInstance<'_, Guest>, proposal: Proposal) -> Result<()> {
    match proposal {
        Proposal::Config => wasi::config::link(interface),
        Proposal::Logging => wasi::logging::link(interface),
        Proposal::KeyValueStore(draft) => wasi::keyvalue::link_store(interface, draft),
        Proposal::KeyValueAtomics(draft) => wasi::keyvalue::link_atomics(interface, draft),
        Proposal::KeyValueBatch(draft) => wasi::keyvalue::link_batch(interface, draft),
    }
}

/// Streams, clocks, randomness and the guest's own standard streams, none of which leads outside.
fn link_harmless_wasi(linker: &mut Linker<Guest>) -> Result<()> {
    struct Table;
    impl HasData for Table {
        type Data<'a> = &'a mut ResourceTable;
    }
    io::error::add_to_linker::<Guest, Table>(linker, |guest| &mut guest.table)?;
    io::poll::add_to_linker::<Guest, Table>(linker, |guest| &mut guest.table)?;
    io::streams::add_to_linker::<Guest, Table>(linker, |guest| &mut guest.table)?;
    clocks::wall_clock::add_to_linker::<Guest, WasiClocks>(linker, Guest::clocks)?;
    clocks::monotonic_clock::add_to_linker::<Guest, WasiClocks>(linker, Guest::clocks)?;
    random::random::add_to_linker::<Guest, Own>(linker, itself)?;
    random::insecure::add_to_linker::<Guest, Own>(linker, itself)?;
    random::insecure_seed::add_to_linker::<Guest, Own>(linker, itself)?;
    cli::stdin::add_to_linker::<Guest, Own>(linker, itself)?;
    cli::stdout::add_to_linker::<Guest, Own>(linker, itself)?;
    cli::stderr::add_to_linker::<Guest, Own>(linker, itself)?;
    cli::exit::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    cli::terminal_input::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    cli::terminal_output::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stdin::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stdout::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)?;
    cli::terminal_stderr::add_to_linker::<Guest, WasiCli>(linker, Guest::cli)
}
