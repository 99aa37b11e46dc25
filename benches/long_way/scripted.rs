//! A model on loopback that makes the calls which a capable one would. It shows what the tools can
//! reach, and nothing of any model's skill.

use super::jobs::DriftedJob;
use serde_json::{Value, json};
use std::sync::Arc;
use subharness::{Endpoint, Protocol};

/// It serves one job, until it is dropped.
pub struct ScriptedModel(Arc<tiny_http::Server>);

impl ScriptedModel {
    pub fn start(job: &DriftedJob) -> Self {
        let job = job.clone();
        Self::answering(move |chat| answer(&job, chat))
    }

    /// It has only the one candidate.
    pub fn repairing(source: String) -> Self {
        Self::answering(move |_| calling(0, "try", &json!({ "source": source })))
    }

    fn answering(answer: impl Fn(&Value) -> Value + Send + 'static) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").expect("a loopback port"));
        let serving = server.clone();
        std::thread::spawn(move || {
            for mut request in serving.incoming_requests() {
                let chat = serde_json::from_reader(request.as_reader()).expect("a chat");
                let answer = tiny_http::Response::from_string(answer(&chat).to_string());
                request.respond(answer).expect("the host is waiting");
            }
        });
        Self(server)
    }

    pub fn endpoint(&self) -> subharness::Result<Endpoint> {
        let address = format!("http://{}/v1", self.0.server_addr());
        Endpoint::new(Protocol::OpenAi, &address, "scripted", None)
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        self.0.unblock();
    }
}

/// It reports no usage, so the host estimates the tokens from the bytes.
fn answer(job: &DriftedJob, chat: &Value) -> Value {
    let messages = chat["messages"].as_array().expect("messages");
    let turn = messages.iter().filter(|message| message["role"] == "assistant").count();
    let last_result = messages[messages.len() - 1]["content"].as_str().expect("text");
    let (tool, arguments) = if last_result.starts_with("error: ") {
        ("give_up", json!({ "reason": last_result.lines().last() }))
    } else if let Some((tool, arguments)) = job.look.get(turn) {
        (tool.as_str(), arguments.clone())
    } else if turn == job.look.len() {
        let language = job.language.as_deref().unwrap_or("python");
        ("script", json!({ "language": language, "source": job.script }))
    } else {
        ("finish", json!({ "printed": true, "reason": "A script worked it out." }))
    };
    calling(turn, tool, &arguments)
}

fn calling(turn: usize, tool: &str, arguments: &Value) -> Value {
    let function = json!({ "name": tool, "arguments": arguments.to_string() });
    let call = json!({ "id": format!("call_{turn}"), "type": "function", "function": function });
    json!({ "choices": [{ "message": { "role": "assistant", "tool_calls": [call] } }] })
}
