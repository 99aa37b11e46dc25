//! The host's own interfaces, one file for each. Each only translates between WIT and a capability.

mod ask;
mod belt;
mod files;
mod memory;
mod model;
mod modes;
mod programs;
mod review;
mod runtime;
mod shell;
mod sql;
mod test_runs;
mod tools;
mod variables;
mod verdicts;
mod web;

use super::bindings;
use super::guest::{Guest, Own, itself};
use crate::rules::admission::Interface;
use wasmtime::Result;
use wasmtime::component::Linker;

impl bindings::types::Host for Guest {}

pub fn link(linker: &mut Linker<Guest>, interface: Interface) -> Result<()> {
    let add_to_linker = match interface {
        Interface::Types => bindings::types::add_to_linker::<Guest, Own>,
        Interface::Files => bindings::files::add_to_linker::<Guest, Own>,
        Interface::Modes => bindings::modes::add_to_linker::<Guest, Own>,
        Interface::Web => bindings::web::add_to_linker::<Guest, Own>,
        Interface::Variables => bindings::variables::add_to_linker::<Guest, Own>,
        Interface::Belt => bindings::belt::add_to_linker::<Guest, Own>,
        Interface::Runtime => bindings::runtime::add_to_linker::<Guest, Own>,
        Interface::Shell => bindings::shell::add_to_linker::<Guest, Own>,
        Interface::Model => bindings::model::add_to_linker::<Guest, Own>,
        Interface::Review => bindings::review::add_to_linker::<Guest, Own>,
        Interface::Tests => bindings::tests::add_to_linker::<Guest, Own>,
        Interface::Verdicts => bindings::verdicts::add_to_linker::<Guest, Own>,
        Interface::Sql => bindings::sql::add_to_linker::<Guest, Own>,
        Interface::Ask => bindings::ask::add_to_linker::<Guest, Own>,
        Interface::Memory => bindings::memory::add_to_linker::<Guest, Own>,
        Interface::Programs => bindings::programs::add_to_linker::<Guest, Own>,
        Interface::Tools => bindings::tools::add_to_linker::<Guest, Own>,
    };
    add_to_linker(linker, itself)
}
