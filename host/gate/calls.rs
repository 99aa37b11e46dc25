//! The calls that are not about files or tests: each names itself to the gate and hands it an effect.

use super::Gate;
use super::fault::Fault;
use super::past::Seen;
use crate::capabilities::model::{Chat, Reply};
use crate::capabilities::process;
use crate::capabilities::process::{Command, Finished, Purpose, Reach, Scratch, Toolchains};
use crate::capabilities::review;
use crate::capabilities::review::{ByModel, RoundTrip, Shape};
use crate::capabilities::sql;
use crate::capabilities::web::{Request, Response};
use crate::rules::call::Call;
use crate::rules::entry::Entry;
use crate::rules::json;
use crate::rules::limits::Limit;
use crate::rules::outcome::Halt;
use crate::rules::path::WorkPath;
use crate::rules::site::Site;
use crate::rules::text::shorten;
use crate::system::threads::{lock, off_thread};

/// Linux takes no longer argument, and a person could not read one.
const LONGEST_COMMAND: usize = 100_000;
const LONGEST_URL: usize = 8192;
const LONGEST_QUESTION: usize = 4000;

pub(super) fn at_most(what: &str, text: &str, most: usize) -> Result<(), Fault> {
    if text.len() > most {
        Err(Fault::Failed(format!("{what} is longer than the limit of {most} bytes")))
    } else {
        Ok(())
    }
}

/// The first bytes of something that is sent, and how long it is if that is not all.
pub(super) fn start_of(bytes: &[u8], most: usize) -> String {
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(most)]);
    if bytes.len() > most {
        format!("{start}… ({} bytes in all)", bytes.len())
    } else {
        start.into()
    }
}

impl Gate {
    /// Keyed, so that the journal does not show when two tasks saw the same value.
    pub(super) fn digest(&self, parts: &[&[u8]]) -> String {
        let mut hasher = blake3::Hasher::new();
        for part in [self.run.seed.as_bytes()].iter().chain(parts) {
            hasher.update(&part.len().to_le_bytes()).update(part);
        }
        hasher.finalize().to_hex()[..32].to_owned()
    }

    /// The whitelist's variables that are set.
    pub async fn variables(&self) -> Result<Vec<(String, String)>, Fault> {
        let mut variables = Vec::new();
        for entry in self.whitelist.entries() {
            let Entry::Env(name) = entry else { continue };
            let value = self.run.services.settings.variables.get(name).cloned();
            let digest = value.as_ref().map(|value| self.digest(&[value.as_bytes()]));
            let Seen(value, _) = self
                .pass(Call::Env { name: name.clone() }, async { Ok(Seen(value, digest)) })
                .await?;
            variables.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(variables)
    }

    /// Marks a request for the credential of the step's audience, where the whitelist has it for that host.
    fn pass_credential(&self, request: &mut Request) {
        let (Some(audience), Some(to)) = (&self.run.pass_for, Site::of(&request.url)) else {
            return;
        };
        let secret = self.whitelist.secrets_for(audience).find(|(_, site)| site.covers(&to));
        if let Some(Ok(mark)) =
            secret.map(|(name, _)| format!("Bearer {{{{secret:{name}}}}}").parse())
            && request.secrets().is_empty()
        {
            request.headers.insert(http::header::AUTHORIZATION, mark);
        }
    }

    pub async fn web(&self, mut request: Request) -> Result<Response, Fault> {
        self.pass_credential(&mut request);
        at_most("the URL", request.url.as_str(), LONGEST_URL)?;
        let mut parts: Vec<&[u8]> = request
            .headers
            .iter()
            .flat_map(|(name, value)| [name.as_str().as_bytes(), value.as_bytes()])
            .collect();
        parts.push(&request.body);

        let call = Call::Web {
            method: shorten(request.method.as_str(), 32).into(),
            url: request.url.clone(),
            secrets: request.secrets(),
            body: start_of(&request.body, 1000),
            digest: self.digest(&parts),
        };
        // Some servers take the method from a header, which would turn a fetch into a change.
        let overrides = request
            .headers
            .keys()
            .any(|name| name.as_str().contains("method-override") || name == "x-http-method");
        if overrides
            || matches!(request.method.as_str(), "CONNECT" | "TRACE")
            || !matches!(request.url.scheme(), "http" | "https")
        {
            return Err(self.deny(
                &call,
                None,
                "only plain http and https requests are sent: no tunnel, trace or method override",
            ));
        }
        let (run, services) = (&self.run, &self.run.services);
        let effect = async {
            match &services.rehearsal {
                Some(rehearsal) => rehearsal.web(&request),
                None => {
                    services.web.send(request, &self.whitelist, &run.connections, &run.budget).await
                }
            }
        };
        self.pass(call, effect).await
    }

    pub async fn chat(&self, chat: Chat) -> Result<Reply, Fault> {
        let effect = async {
            if let Some(rehearsal) = &self.run.services.rehearsal {
                return rehearsal.chat();
            }
            let model = self.run.services.model.as_ref();
            model
                .ok_or_else(|| {
                    Fault::Failed("no model is set up; `subharness doctor` says how".into())
                })?
                .chat(&chat, &self.run.budget)
                .await
        };
        let digest = self.digest(&[serde_json::json!(chat).to_string().as_bytes()]);
        let reply = self.pass(Call::Model { digest }, effect).await?;
        self.run.budget.charge(Limit::Tokens, reply.tokens)?;
        Ok(reply)
    }

    pub async fn review(
        &self,
        question: &str,
        statement: &str,
        shape: &Shape,
    ) -> Result<RoundTrip, Halt> {
        let ask = |chat: Chat| async {
            self.chat(chat).await.map(|reply| reply.text).map_err(|fault| fault.to_string())
        };
        // A cancel halts the gate, which is asked before each call.
        let trip =
            review::round_trip(&ByModel(ask), question, statement, shape, &Default::default())
                .await;
        self.run.budget.check().map(|()| trip)
    }

    pub async fn shell(&self, command: String, stdin: Option<String>) -> Result<Finished, Fault> {
        at_most("the command", &command, LONGEST_COMMAND)?;
        self.run.budget.fit(Limit::Response, stdin.as_ref().map_or(0, String::len))?;
        let (call, variables) = (
            Call::Shell { command: command.clone(), stdin: stdin.clone() },
            self.variables().await?,
        );
        self.pass(call, self.run_command(command, stdin, variables)).await
    }

    pub(super) async fn run_command(
        &self,
        line: String,
        stdin: Option<String>,
        variables: Vec<(String, String)>,
    ) -> Result<Finished, Fault> {
        let (gate, workspace) = (self.clone(), self.workspace()?.clone());
        let command = Command { line, stdin, variables, folder: workspace.root.clone() };
        // Searching a large workspace for what to hide takes a while.
        let prepare = move || {
            let mut kept = lock(&gate.run.shell_home);
            let (home, toolchains) = match &*kept {
                Some(both) => both,
                None => {
                    let (home, toolchains) = (
                        Scratch::new()?,
                        Toolchains::find(&gate.run.services.settings, &workspace.root),
                    );
                    toolchains.furnish(home.path())?;
                    kept.insert((home, toolchains))
                }
            };
            Reach::new(
                gate.run.level,
                Purpose::Shell,
                &workspace,
                &gate.whitelist,
                toolchains,
                home.path(),
            )
        };
        let finished = async {
            process::run(&off_thread(prepare).await?, command, &self.run.budget.limits).await
        };
        finished.await.map_err(|why| Fault::Failed(format!("the command did not start: {why}")))
    }

    pub async fn sql(
        &self,
        database: &str,
        statement: String,
        parameters: String,
    ) -> Result<sql::Table, Fault> {
        at_most("the statement", &statement, LONGEST_COMMAND)?;
        at_most("the list of parameters", &parameters, 1 << 20)?;
        let path =
            WorkPath::ROOT.walk(database).filter(|_| database.len() <= crate::rules::path::LONGEST);
        let path = path.ok_or_else(|| {
            self.deny(
                &Call::Outside { what: shorten(database, 200).into() },
                None,
                "it is outside the workspace",
            )
        })?;
        let call = Call::Sql {
            path: path.clone(),
            statement: statement.clone(),
            parameters: parameters.clone(),
        };
        let effect = async {
            let parameters = json::parse("the parameters", &parameters)
                .map_err(|why| Fault::Failed(why.to_string()))?;
            let (workspace, budget) = (self.workspace()?.clone(), self.run.budget.clone());
            let table = off_thread(move || {
                sql::query(
                    &workspace,
                    &sql::Query { path, statement, parameters, keep_values: true },
                    &budget,
                )
            })
            .await?;
            let digest = self.digest(&[table.rows.as_bytes()]);
            Ok(Seen(table, Some(digest)))
        };
        Ok(self.pass(call, effect).await?.0)
    }

    pub async fn ask(&self, question: String, default: Option<String>) -> Result<String, Fault> {
        at_most("the question", &question, LONGEST_QUESTION)?;
        at_most("the default", default.as_deref().unwrap_or_default(), LONGEST_QUESTION)?;
        let effect = async {
            let (_turn, _paused) = (self.run.granted.lock().await, self.run.budget.pause());
            let answer = match &self.run.approver {
                Some(approver) => {
                    approver.answer(&self.run.program, &question, default.as_deref()).await
                }
                None => {
                    self.run.services.rehearsal.as_ref().and_then(|rehearsal| rehearsal.answer())
                }
            };
            Ok(answer
                .or(default.clone())
                .ok_or_else(|| Halt::Unanswered(shorten(&question, 300).into()))?)
        };
        self.pass(Call::Ask { question: question.clone() }, effect).await
    }

    pub async fn recall_note(&self, key: String) -> Result<Option<String>, Fault> {
        at_most("the key", &key, 256)?;
        self.pass(Call::Recall { key: Some(key.clone()) }, async {
            Ok(self.run.notes.all()?.remove(&key))
        })
        .await
    }

    pub async fn note_keys(&self) -> Result<Vec<String>, Fault> {
        self.pass(Call::Recall { key: None }, async {
            Ok(self.run.notes.all()?.into_keys().collect())
        })
        .await
    }

    pub async fn keep_note(&self, key: String, note: Option<String>) -> Result<(), Fault> {
        at_most("the key", &key, 256)?;
        at_most("the note", note.as_deref().unwrap_or_default(), 1 << 20)?;
        self.pass(Call::Note { key: key.clone(), note: note.clone() }, async {
            self.run.notes.set(&key, note.as_deref())
        })
        .await
    }
}
