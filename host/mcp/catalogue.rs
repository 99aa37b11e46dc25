//! The approved programs as tools, read again only when something was saved, approved or revoked.

use super::{Terms, own_tools, results, schemas};
use crate::cli::console::say;
use rmcp::model::{Tool, ToolAnnotations};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use subharness::{Approved, Entry, Host, Mode, Program, Whitelist, harmless};

pub struct Listed {
    pub program: Program,
    pub tool: Tool,
    /// Whether the program's input is the one argument `input`, since it is no plain object.
    pub wraps_input: bool,
}

type Programs = Arc<BTreeMap<String, Arc<Listed>>>;

#[derive(Default)]
pub struct Catalogue(Mutex<Option<(u64, Programs)>>);

impl Catalogue {
    pub fn now(&self, host: &Host, terms: &Terms) -> Programs {
        let (mut known, revision) =
            (self.0.lock().unwrap_or_else(PoisonError::into_inner), host.revision());
        known.take_if(|(seen, _)| *seen != revision);
        known.get_or_insert_with(|| (revision, Arc::new(read(host, terms)))).1.clone()
    }
}

fn read(host: &Host, terms: &Terms) -> BTreeMap<String, Arc<Listed>> {
    let mut programs = BTreeMap::new();
    for found in host.approved(&terms.job).unwrap_or_else(|fault| vec![Err(fault)]) {
        match found {
            Err(fault) => {
                say("left out", &format!("{fault}; {}", fault.help().unwrap_or_default()))
            }
            Ok(Approved { program, .. })
                if own_tools::NAMES.contains(&&*program.name().to_lowercase()) =>
            {
                say(
                    "left out",
                    &format!("{} has the name of one of the server's own tools", program.name()),
                );
            }
            Ok(Approved { program, mode, .. }) => {
                let listed = listing(program, terms.mode.or(mode));
                programs.insert(listed.tool.name.to_string(), Arc::new(listed));
            }
        }
    }
    programs
}

fn listing(program: Program, mode: Option<Mode>) -> Listed {
    let (manifest, whitelist) = (program.manifest(), &program.ceiling().whitelist);
    let (input, wraps_input) = schemas::arguments(manifest.input.as_ref());
    let description = format!(
        "{} It can use: {}.",
        manifest.purpose,
        crate::cli::console::listed(whitelist.entries())
    );
    let mut tool = Tool::new(
        program.name().to_lowercase(),
        harmless(description.trim()).into_owned(),
        schemas::object(input),
    );
    tool.output_schema = Some(schemas::object(results::schema(manifest.output.as_ref())));
    tool.annotations = Some(annotations(whitelist, mode));
    Listed { tool, wraps_input, program }
}

/// The hints follow from the ceiling and the mode, which the host enforces, and from no one's word.
pub fn annotations(whitelist: &Whitelist, mode: Option<Mode>) -> ToolAnnotations {
    let only_reads = !whitelist.is_consequential() || mode == Some(Mode::Never);
    // A shell reaches the long way, and so the model.
    let leads_out = |entry: &Entry| {
        matches!(entry, Entry::Web(_) | Entry::Model | Entry::Shell | Entry::Mcp(..))
    };
    ToolAnnotations::new()
        .read_only(only_reads)
        .destructive(!only_reads)
        .idempotent(only_reads)
        .open_world(whitelist.entries().iter().any(leads_out))
}
