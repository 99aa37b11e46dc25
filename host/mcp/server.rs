//! The answer to each kind of request.

use super::arguments;
use super::catalogue::Catalogue;
use super::conversations::{Conversations, Response};
use super::options::ServerOptions;
use super::own_tools::{self, OwnTool};
use super::results::{self, ToolOutput};
use super::threads::Threads;
use rmcp::model::{
    CallToolRequestParams, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use std::sync::Arc;
use std::time::Duration;
use subharness::{CancellationToken, Error, ErrorKind, Executor, Host, Result};

const INSTRUCTIONS: &str = "Each tool whose name does not begin with subharness_ is a sandboxed \
    program that a person approved. Use subharness_flow to chain them without large results \
    passing through you. Read subharness_authoring before you write a script.";

/// How often the store is checked for a program that was saved, approved or revoked.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct Server {
    state: Arc<State>,
}

struct State {
    host: Host,
    options: ServerOptions,
    catalogue: Catalogue,
    conversations: Conversations,
}

impl Server {
    /// Cancelling `shutdown` cancels every run.
    pub fn new(host: Host, options: ServerOptions, shutdown: CancellationToken) -> Self {
        let conversations =
            Conversations::new(shutdown, Threads::new(host.settings().subprocess.clone()));
        let state = State { host, options, catalogue: Catalogue::default(), conversations };
        Self { state: Arc::new(state) }
    }

    pub async fn all_calls_ended(&self) {
        self.state.conversations.all_ended().await;
    }

    /// Calls `notify` whenever the list of tools may have changed, until that fails.
    async fn watch_tools<E, Sent>(&self, notify: impl Fn() -> Sent)
    where
        Sent: Future<Output = Result<(), E>>,
    {
        let mut seen = self.state.host.revision();
        loop {
            tokio::time::sleep(WATCH_INTERVAL).await;
            let revision = self.state.host.revision();
            if revision != seen && notify().await.is_err() {
                return;
            }
            seen = revision;
        }
    }

    async fn call_own_tool(
        &self,
        tool: OwnTool,
        arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Response {
        let server = self.clone();
        let work = move |executor: Executor| async move {
            let state = server.state.clone();
            let executor = executor.detach_with(move |task| server.finish_detached(task));
            own_tools::call(tool, arguments, &state.host, &state.options, &executor).await
        };
        self.state.conversations.start(context, work).await
    }

    /// A step that a flow does not wait for is finished by the server, with nobody to ask.
    fn finish_detached(&self, task: &str) -> Result<()> {
        let host = self.state.host.clone();
        let task = task.to_owned();
        self.state.conversations.in_background(move |executor| async move {
            let _ = host.attach(&task, &executor).await;
        });
        Ok(())
    }

    async fn call_program(
        &self,
        name: &str,
        mut arguments: Value,
        context: &RequestContext<RoleServer>,
    ) -> Response {
        let state = self.state.clone();
        let programs = state.catalogue.current(&state.host, &state.options).await;
        let Some(listed) = programs.get(name).cloned() else {
            let server = self.clone();
            let name = name.to_owned();
            let refusing = tokio::task::spawn_blocking(move || server.refuse_unlisted(&name));
            return refusing
                .await
                .map_err(|why| ErrorData::internal_error(why.to_string(), None))?;
        };
        let input = if listed.wraps_input { arguments["input"].take() } else { arguments };
        let work = move |executor: Executor| async move {
            let job = state.options.job.clone().input(arguments::to_input(input)?);
            let outcome = state.host.run(&listed.program, &job, &executor).await?;
            Ok(ToolOutput::Run(outcome))
        };
        self.state.conversations.start(context, work).await
    }

    /// A saved program is told from an unknown name. `NAME@N` loads too, but is never a tool.
    fn refuse_unlisted(&self, name: &str) -> Response {
        if let Ok(saved) = self.state.host.load_saved(name)
            && !name.contains('@')
        {
            let message = format!("{} is not approved here", saved.name());
            let error = Error::new(ErrorKind::NotApproved, message)
                .with_help(format!("ask the person to run `subharness approve {name}`"));
            return Ok(results::from_error(&error).into());
        }
        Err(ErrorData::invalid_params(format!("there is no tool `{name:.200}`"), None))
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let capabilities =
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build();
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new("subharness", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let server = self.clone();
        let peer = context.peer;
        tokio::spawn(async move { server.watch_tools(|| peer.notify_tool_list_changed()).await });
    }

    fn accepted_subscription_filter(
        &self,
        requested: &SubscriptionFilter,
    ) -> Option<SubscriptionFilter> {
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let sink = context.sink();
        tokio::select! {
            () = context.cancelled() => {}
            () = self.watch_tools(|| sink.notify_tool_list_changed()) => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let State { host, options, catalogue, .. } = &*self.state;
        let programs = catalogue.current(host, options).await;
        let mut tools: Vec<_> = programs.values().map(|listed| listed.tool.clone()).collect();
        tools.extend(own_tools::describe_all(options));
        Ok(ListToolsResult::with_all_items(tools))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Response {
        let CallToolRequestParams { name, arguments, request_state, input_responses, .. } = request;
        if let Some(key) = request_state {
            return self.state.conversations.resume(&key, input_responses, &context).await;
        }
        let arguments = Value::Object(arguments.unwrap_or_default());
        match OwnTool::named(&name) {
            Some(tool) => self.call_own_tool(tool, arguments, &context).await,
            None => self.call_program(&name, arguments, &context).await,
        }
    }
}
