//! The web call, for `wasi:http`, the script runtimes and the generalist alike.

use super::redirects::Redirects;
use super::request::{Request, Transport, placeholder_for};
use super::response::Response;
use crate::capabilities::belt_tool::{Argument, Arguments, BeltTool, ToolSpec};
use crate::capabilities::bounds::at_most;
use crate::gate::fault::Fault;
use crate::gate::{Gate, network};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::site::Site;
use crate::rules::text::shorten;
use crate::rules::text::start_of;
use async_trait::async_trait;
use serde_json::Value;
use tokio_util::sync::CancellationToken;

const LONGEST_URL: usize = 8192;
/// How much of a body a person is shown, and the journal keeps.
const SHOWN_BODY: usize = 1000;

const TOOL: ToolSpec = ToolSpec {
    name: "web",
    does: "Send an HTTP request. Redirects are not followed. \
        A header value may hold {{secret:NAME}}.",
    opened_by: |entry| matches!(entry, Entry::Web(_) | Entry::Secret(..)),
    arguments: &[
        Argument::text("url"),
        Argument::text("method").optional(),
        Argument::object("headers").optional(),
        Argument::text("body").optional(),
    ],
};

pub struct Web {
    transport: Box<dyn Transport>,
    /// For a flow's step, the audience whose credential goes with its requests.
    pass_for: Option<String>,
    redirects: Redirects,
}

impl Web {
    pub fn new(transport: Box<dyn Transport>, pass_for: Option<String>) -> Self {
        Self { transport, pass_for, redirects: Redirects::default() }
    }

    pub async fn send(&self, gate: &Gate, request: Request) -> Result<Response, Fault> {
        self.send_until(gate, request, &CancellationToken::new()).await
    }

    pub async fn send_until(
        &self,
        gate: &Gate,
        mut request: Request,
        abandoned: &CancellationToken,
    ) -> Result<Response, Fault> {
        self.redirects.leave_secrets_behind(gate, &mut request);
        self.name_credential(gate, &mut request);
        at_most("the URL", request.url.as_str(), LONGEST_URL)?;
        let mut sent: Vec<&[u8]> = Vec::new();
        for (name, value) in &request.headers {
            sent.extend([name.as_str().as_bytes(), value.as_bytes()]);
        }
        sent.push(&request.body);
        let call = Call::Web {
            method: shorten(request.method.as_str(), 32).into(),
            url: request.url.clone(),
            secrets: request.secrets(),
            body: start_of(&request.body, SHOWN_BODY),
            digest: gate.digest(&sent),
        };
        network::check_plain(gate, &call, &request.method, &request.url, &request.headers)?;
        let url = request.url.clone();
        let on_head = |head: &Response| self.redirects.note(&url, head);
        let effect = |permit| async move {
            let parts = request.parts.clone();
            let relay = request.relay.clone();
            let sending =
                abandoned.run_until_cancelled(self.transport.send(permit, gate, request, &on_head));
            if let Some(answer) = sending.await {
                return answer;
            }
            // A replay must have whatever the guest was given.
            let so_far = match relay {
                Some(relay) => relay.cut_short(),
                None => parts.and_then(|parts| parts.cut_short()),
            };
            so_far.ok_or_else(|| Fault::failed("the program did not wait for the response"))
        };
        let response = gate.pass(call, effect).await?;
        on_head(&response);
        Ok(response)
    }

    /// Names the audience's secret in a request that names none, where the whitelist has that
    /// secret for the request's host. The gate then judges it as if the guest had named it.
    fn name_credential(&self, gate: &Gate, request: &mut Request) {
        let Some(audience) = &self.pass_for else { return };
        let Some(site) = Site::of(&request.url) else { return };
        let secrets = gate.whitelist().secrets_for(audience);
        if let Some((name, _)) = secrets.iter().find(|(_, host)| host.covers(&site))
            && let Ok(value) = format!("Bearer {}", placeholder_for(name)).parse()
            && request.secrets().is_empty()
        {
            request.headers.insert(http::header::AUTHORIZATION, value);
        }
    }
}

#[async_trait]
impl BeltTool for Web {
    fn spec(&self) -> &'static ToolSpec {
        &TOOL
    }

    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault> {
        let mut headers = Vec::new();
        for (name, value) in arguments.object("headers").into_iter().flatten() {
            let value = match value {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            headers.push((name.clone(), value));
        }
        let method = arguments.optional_text("method").unwrap_or("GET");
        let body = arguments.text("body").into();
        let request = Request::from_text(method, arguments.text("url"), &headers, body)?;
        let response = self.send(gate, request).await?;

        let mut answer = format!("status {}\n", response.status);
        for (name, value) in &response.headers {
            if name == "location" {
                answer += &format!("location: {value}\n");
            }
        }
        Ok(format!("{answer}\n{}", String::from_utf8_lossy(&response.body)))
    }
}
