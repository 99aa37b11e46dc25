//! The approved programs as tools, read again only when something was saved, approved or revoked.

use super::options::ServerOptions;
use super::own_tools::OwnTool;
use super::{annotations, results, schemas};
use crate::cli::console::eprint_labelled;
use crate::cli::layout::listed;
use rmcp::model::Tool;
use std::collections::BTreeMap;
use std::sync::Arc;
use subharness::{Approved, Error, Host, Mode, Program, harmless};
use tokio::sync::Mutex;

pub struct ProgramTool {
    pub program: Program,
    pub tool: Tool,
    /// Whether the program's input is the one argument `input`, since it is no plain object.
    pub wraps_input: bool,
}

type ToolsByName = BTreeMap<String, Arc<ProgramTool>>;

#[derive(Default)]
pub struct Catalogue {
    cache: Mutex<Option<Snapshot>>,
}

struct Snapshot {
    /// The store's revision just before it was read.
    revision: u64,
    tools: Arc<ToolsByName>,
}

impl Catalogue {
    pub async fn current(&self, host: &Host, options: &ServerOptions) -> Arc<ToolsByName> {
        let mut cache = self.cache.lock().await;
        let revision = host.revision();
        if let Some(snapshot) = cache.as_ref()
            && snapshot.revision == revision
        {
            return snapshot.tools.clone();
        }
        // The old programs are freed before the new ones are read.
        *cache = None;
        let host = host.clone();
        let options = options.clone();
        let reading = tokio::task::spawn_blocking(move || read_tools(&host, &options));
        let tools = Arc::new(reading.await.unwrap_or_default());
        *cache = Some(Snapshot { revision, tools: tools.clone() });
        tools
    }
}

fn read_tools(host: &Host, options: &ServerOptions) -> ToolsByName {
    let mut tools = BTreeMap::new();
    let approved = match host.approved(&options.job) {
        Ok(approved) => approved,
        Err(error) => {
            report_left_out(&error);
            return tools;
        }
    };
    for entry in approved {
        let Approved { program, mode, .. } = match entry {
            Ok(approved) => approved,
            Err(error) => {
                report_left_out(&error);
                continue;
            }
        };
        let name = program.name().to_lowercase();
        if OwnTool::named(&name).is_some() {
            let why = format!("{} has the name of one of the server's own tools", program.name());
            eprint_labelled("left out", &why);
            continue;
        }
        let tool = describe(&name, program, options.mode.or(mode));
        tools.insert(name, Arc::new(tool));
    }
    tools
}

fn report_left_out(error: &Error) {
    eprint_labelled("left out", &format!("{error}; {}", error.help().unwrap_or_default()));
}

fn describe(name: &str, program: Program, mode: Option<Mode>) -> ProgramTool {
    let manifest = program.manifest();
    let whitelist = &program.ceiling().whitelist;
    let input = schemas::for_input(manifest.input.as_ref());
    let description = format!("{} It can use: {}.", manifest.purpose, listed(whitelist.entries()));
    let description = harmless(description.trim()).into_owned();
    let mut tool = Tool::new(name.to_owned(), description, schemas::into_map(input.schema));
    tool.output_schema = Some(schemas::into_map(results::run_schema(manifest.output.as_ref())));
    tool.annotations = Some(annotations::for_whitelist(whitelist, mode));
    ProgramTool { program, tool, wraps_input: input.is_wrapped }
}
