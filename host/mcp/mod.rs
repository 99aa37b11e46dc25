//! The MCP server: approved programs as tools, over stdio. No tool approves or widens anything.

mod catalogue;
mod conversation;
mod own_tools;
mod results;
mod schemas;

use catalogue::Catalogue;
use conversation::Conversations;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter,
};
use rmcp::service::{NotificationContext, RequestContext, SubscriptionContext};
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;
use subharness::{
    CancellationToken, Ceiling, Error, ErrorKind, Executor, Host, Input, Job, Mode, Result,
};
use tokio::io::{AsyncRead, ReadBuf};

const INSTRUCTIONS: &str = "Each tool whose name does not begin with subharness_ is a sandboxed program that a person approved. \
Use subharness_flow to chain them without large results passing through you. \
Read subharness_authoring before you write a script.";

/// What the operator gave on the command line.
pub struct Terms {
    pub job: Job,
    pub mode: Option<Mode>,
    /// All that an agent's own scripts may reach and use.
    pub scripts: Ceiling,
}

struct Shared {
    host: Host,
    terms: Terms,
    catalogue: Catalogue,
    conversations: Conversations,
}

#[derive(Clone)]
struct Server(Arc<Shared>);

pub async fn serve(host: Host, terms: Terms) -> Result<()> {
    let closing = crate::cli::signals::cancel_on_signal();
    let conversations = Conversations::new(closing.clone());
    let server =
        Server(Arc::new(Shared { host, terms, catalogue: Catalogue::default(), conversations }));
    let transport =
        AsyncRwTransport::new(Stdin(tokio::io::stdin(), closing.clone()), tokio::io::stdout());
    let session = server.clone().serve(transport.with_max_line_length(Input::LARGEST + (1 << 20)));
    let session = match closing.run_until_cancelled(session).await {
        Some(Err(why)) if !closing.is_cancelled() => {
            return Err(Error::new(
                ErrorKind::Invalid,
                format!("the MCP handshake did not work: {why}"),
            )
            .with_help("start this from an MCP client, over stdio"));
        }
        session => session.and_then(Result::ok),
    };
    let Some(session) = session else { return Ok(()) };
    let mut served = std::pin::pin!(session.waiting());
    // Once the client has gone, answers that are ready are still written out.
    if closing.run_until_cancelled(&mut served).await.is_none() {
        let _ = tokio::time::timeout(Duration::from_secs(1), served).await;
    }
    closing.cancel();
    let _ = tokio::time::timeout(Duration::from_secs(5), server.0.conversations.all_ended()).await;
    Ok(())
}

/// Cancels every run as soon as the client closes its end.
struct Stdin(tokio::io::Stdin, CancellationToken);

impl AsyncRead for Stdin {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<std::io::Result<()>> {
        let room = buffer.remaining();
        let read = std::task::ready!(Pin::new(&mut self.0).poll_read(context, buffer));
        if room > 0 && buffer.remaining() == room {
            self.1.cancel();
        }
        Poll::Ready(read)
    }
}

impl Server {
    /// Calls `tell` whenever the list of tools may have changed, until that fails.
    async fn watch<E, Told: Future<Output = Result<(), E>>>(&self, tell: impl Fn() -> Told) {
        let mut seen = self.0.host.revision();
        loop {
            tokio::time::sleep(Duration::from_millis(250)).await;
            if std::mem::replace(&mut seen, self.0.host.revision()) != seen && tell().await.is_err()
            {
                return;
            }
        }
    }

    /// A task that a flow sent is finished by the server, with nobody to ask.
    fn executor(&self, executor: Executor) -> Executor {
        let server = self.clone();
        executor.detach_with(move |task| {
            let (host, task) = (server.0.host.clone(), task.to_owned());
            server.0.conversations.in_background(move |executor| async move {
                drop(host.attach(&task, &executor).await)
            });
            Ok(())
        })
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(
            ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build(),
        )
        .with_server_info(Implementation::new("subharness", env!("CARGO_PKG_VERSION")))
        .with_instructions(INSTRUCTIONS)
    }

    async fn on_initialized(&self, context: NotificationContext<RoleServer>) {
        let (server, peer) = (self.clone(), context.peer);
        tokio::spawn(async move { server.watch(|| peer.notify_tool_list_changed()).await });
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
            () = self.watch(|| sink.notify_tool_list_changed()) => {}
        }
        Ok(())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let programs = self.0.catalogue.now(&self.0.host, &self.0.terms);
        let tools = programs
            .values()
            .map(|listed| listed.tool.clone())
            .chain(own_tools::all(&self.0.terms));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let CallToolRequestParams { name, arguments, request_state, input_responses, .. } = request;
        let conversations = &self.0.conversations;
        if let Some(state) = request_state {
            return conversations.resume(&state, input_responses, &context).await;
        }
        let (server, mut arguments) = (self.clone(), Value::Object(arguments.unwrap_or_default()));
        if own_tools::NAMES.contains(&&*name) {
            let call = move |executor| async move {
                server.call_own(&name, arguments, &server.executor(executor)).await
            };
            return conversations.start(&context, call).await;
        }
        let Some(listed) = self.0.catalogue.now(&self.0.host, &self.0.terms).get(&*name).cloned()
        else {
            return match self.0.host.load_saved(&name) {
                Ok(waiting) if !name.contains('@') => Ok(results::refusal(
                    &Error::new(
                        ErrorKind::NotApproved,
                        format!("{} is not approved here", waiting.name()),
                    )
                    .with_help(format!("ask the person to run `subharness approve {name}`")),
                )
                .into()),
                _ => {
                    Err(ErrorData::invalid_params(format!("there is no tool `{name:.200}`"), None))
                }
            };
        };
        let input = if listed.wraps_input { arguments["input"].take() } else { arguments };
        conversations
            .start(&context, move |executor| async move {
                let job = server.0.terms.job.clone().input(checked(input)?);
                server.0.host.run(&listed.program, &job, &executor).await.map(results::Answer::Ran)
            })
            .await
    }
}

/// Holds an agent's JSON to the same bounds as anyone's.
fn checked(input: Value) -> Result<Input> {
    Input::parse("the input", input.to_string())
}
