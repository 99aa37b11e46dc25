//! Everything that a run reaches beyond its workspace: for real, or as a saved case scripts it.

use super::ask::{LivePerson, Person, ScriptedPerson};
use super::model::{ChatModel, LiveModel, ModelReply, ModelServer, ScriptedModel};
use super::programs::{Callees, ScriptedCallees};
use super::scripted::{Results, ScriptedResults};
use super::tools::{LiveServers, ScriptedServers, Servers};
use super::web::{Clients, LiveWeb, ScriptedWeb, Transport, WebReply};
use crate::rules::call::Call;
use crate::rules::outcome::Outcome;
use crate::store::settings::Settings;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

/// One run's.
pub struct Outside {
    pub(super) web: Box<dyn Transport>,
    pub(super) model: Option<Arc<dyn ChatModel>>,
    pub(super) person: Box<dyn Person>,
    pub(super) tools: Box<dyn Servers>,
    pub(super) callees: Option<Box<dyn Callees>>,
}

/// What the live runs of one host share.
pub struct Connections {
    settings: Arc<Settings>,
    clients: Arc<Clients>,
    model_server: Option<Arc<ModelServer>>,
}

impl Connections {
    pub fn new(settings: Arc<Settings>) -> Self {
        let clients = Arc::new(Clients::new(settings.ca_file.clone()));
        let mut model_server = None;
        if let Some(endpoint) = &settings.model {
            model_server = Some(Arc::new(ModelServer::new(endpoint.clone(), clients.clone())));
        }
        Self { settings, clients, model_server }
    }

    /// The operator's MCP servers, for one run.
    pub fn tool_servers(&self) -> Box<dyn Servers> {
        Box::new(LiveServers::new(self.settings.clone(), self.clients.clone()))
    }

    /// The model, for one run.
    pub fn model(&self) -> Option<Arc<dyn ChatModel>> {
        Some(Arc::new(LiveModel::new(self.model_server.clone()?)))
    }
}

impl Outside {
    pub fn live(shared: &Connections, callees: Option<Box<dyn Callees>>) -> Self {
        Self {
            web: Box::new(LiveWeb::new(shared.settings.clone(), shared.clients.clone())),
            model: shared.model(),
            person: Box::new(LivePerson),
            tools: shared.tool_servers(),
            callees,
        }
    }

    pub fn scripted(replies: Replies) -> Self {
        Self {
            web: Box::new(ScriptedWeb(Mutex::new(replies.web))),
            model: Some(Arc::new(ScriptedModel(Mutex::new(replies.model)))),
            person: Box::new(ScriptedPerson(Mutex::new(replies.ask))),
            tools: Box::new(ScriptedServers(ScriptedResults::new(replies.results.clone()))),
            callees: Some(Box::new(ScriptedCallees(ScriptedResults::new(replies.results)))),
        }
    }

    /// For a replay, whose answers all come from its journal.
    pub fn closed() -> Self {
        Self::scripted(Replies::default())
    }
}

/// The `replies` of a saved case. Each list is used up in order.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Replies {
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    model: VecDeque<ModelReply>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    web: Vec<WebReply>,
    /// The person's answers.
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    ask: VecDeque<String>,
    #[serde(skip_serializing_if = "Results::is_empty")]
    results: Results,
}

impl Replies {
    /// Adds the answer that a journal has for a call, if a case would have to script that call.
    pub fn add_recorded(&mut self, call: &Call, answer: Value) {
        use Call::*;
        match call {
            Model { .. } => self.model.extend(ModelReply::from_recorded(answer)),
            Web { method, url, .. } => {
                self.web.extend(WebReply::from_recorded(method, url, answer))
            }
            Ask { .. } => self.ask.extend(answer.as_str().map(str::to_owned)),
            Tool { server, tool, .. } => self.add_result(format!("mcp:{server}/{tool}"), answer),
            Program { name, .. } => {
                if let Ok(outcome) = serde_json::from_value::<Outcome>(answer)
                    && outcome.is_done()
                {
                    self.add_result(format!("call:{name}"), outcome.output);
                }
            }
            // A case makes these for real, in a workspace and a home of its own.
            Look { .. } | List { .. } | Read { .. } | Write { .. } | Touch { .. } => {}
            MakeFolder { .. } | Remove { .. } | Rename { .. } | Link { .. } | Symlink { .. } => {}
            Env { .. } | Shell { .. } | Tests { .. } | Verdict { .. } | Sql { .. } => {}
            SetMode { .. } | Recall { .. } | Note { .. } | Describe { .. } | Outside { .. } => {}
            Script { .. } => {}
        }
    }

    fn add_result(&mut self, entry: String, result: Value) {
        self.results.entry(entry).or_default().push_back(result);
    }
}
