//! The host's interfaces, with Rust's types.

/// A confined shell. Needs the entry `bash`.
pub mod shell {
    pub use crate::wit::shell::Finished;
    use crate::{CallError, wit};

    /// Runs a command line in the workspace.
    pub fn run(command: &str) -> Result<Finished, CallError> {
        Ok(wit::shell::run(command, None)?)
    }

    /// Runs a command line with this text on its standard input.
    pub fn run_with_input(command: &str, stdin: &str) -> Result<Finished, CallError> {
        Ok(wit::shell::run(command, Some(stdin))?)
    }
}

/// The operator's model. Needs the entry `model`.
pub mod model {
    pub use crate::wit::model::{Message, Reply, Request, Tool, ToolCall, ToolResult};
    use crate::{CallError, export, wit};

    /// Asks for the next turn of a conversation.
    pub fn chat(request: &Request) -> Result<Reply, CallError> {
        Ok(wit::model::chat(request)?)
    }

    fn once(prompt: &str, reply_schema: Option<String>) -> Result<String, CallError> {
        let messages = vec![Message::User(prompt.to_owned())];
        Ok(chat(&Request {
            system: None,
            messages,
            tools: Vec::new(),
            reply_schema,
            max_tokens: None,
        })?
        .text)
    }

    /// Asks one question.
    pub fn ask(prompt: &str) -> Result<String, CallError> {
        once(prompt, None)
    }

    /// Asks one question, for an answer of this type.
    pub fn ask_for<T>(prompt: &str) -> Result<T, CallError>
    where
        T: serde::de::DeserializeOwned + schemars::JsonSchema,
    {
        let text = once(prompt, Some(export::schema_of::<T>(export::settings())))?;
        let unfenced = text.trim().trim_start_matches("```json").trim_matches('`');
        Ok(serde_json::from_str(unfenced)?)
    }
}

/// The workspace's tests. Needs the entry `tests`.
pub mod tests {
    use crate::wit::tests::Selection;
    pub use crate::wit::tests::{Execution, Failure, Report};
    use crate::{CallError, wit};

    /// Runs them all. Only this can lead to a pass.
    pub fn run() -> Result<Report, CallError> {
        Ok(wit::tests::run(&Selection::All)?)
    }

    /// Runs those whose names contain one of these.
    pub fn run_named(names: &[&str]) -> Result<Report, CallError> {
        Ok(wit::tests::run(&Selection::Named(names.iter().map(|name| name.to_string()).collect()))?)
    }

    /// Runs a command line of your own. Needs the entry `bash` too.
    pub fn run_command(command: &str) -> Result<Report, CallError> {
        Ok(wit::tests::run(&Selection::Command(command.to_owned()))?)
    }
}

/// Read-only queries on a SQLite file. Needs the entry `sql:PATH`.
pub mod sql {
    use crate::{CallError, Value, wit};

    /// A query's result.
    #[derive(Debug, Clone)]
    pub struct Table {
        /// The column names.
        pub columns: Vec<String>,
        /// The rows.
        pub rows: Vec<Vec<Value>>,
    }

    /// Runs one statement, with a value for each `?`.
    pub fn query(
        database: &str,
        statement: &str,
        parameters: &[Value],
    ) -> Result<Table, CallError> {
        let table = wit::sql::query(database, statement, &serde_json::to_string(parameters)?)?;
        Ok(Table { columns: table.columns, rows: serde_json::from_str(&table.rows)? })
    }
}

/// The round trip: does a statement answer the question? Needs the entry `model`.
pub mod review {
    use crate::verdicts::Judgement;
    pub use crate::wit::review::RoundTrip;
    use crate::{sql, wit};

    /// The model sees the table's shape, and none of its values.
    pub fn check(question: &str, statement: &str, result: &sql::Table) -> RoundTrip {
        let shape =
            wit::review::Shape { rows: result.rows.len() as u64, columns: result.columns.clone() };
        wit::review::check(question, statement, &shape)
    }

    impl RoundTrip {
        /// The round trip as a checkpoint's judge.
        pub fn judgement(&self) -> Judgement {
            match self.agrees {
                Some(true) => Judgement::Yes,
                Some(false) => Judgement::No(self.reason.clone()),
                None => Judgement::Unavailable(self.reason.clone()),
            }
        }
    }
}

/// Asks the person a question. Needs the entry `ask`. With nobody there it gives the default, and
/// without one the run ends.
pub fn ask(question: &str, default: Option<&str>) -> Result<String, crate::CallError> {
    Ok(crate::wit::ask::ask(question, default)?)
}

/// Notes that a saved program keeps across runs. Needs the entry `memory`.
pub mod memory {
    use crate::{CallError, wit};

    /// The note under a key.
    pub fn get(key: &str) -> Result<Option<String>, CallError> {
        Ok(wit::memory::get(key)?)
    }

    /// Keeps a note.
    pub fn set(key: &str, note: &str) -> Result<(), CallError> {
        Ok(wit::memory::set(key, Some(note))?)
    }

    /// Forgets a note.
    pub fn forget(key: &str) -> Result<(), CallError> {
        Ok(wit::memory::set(key, None)?)
    }

    /// Every key, sorted.
    pub fn keys() -> Result<Vec<String>, CallError> {
        Ok(wit::memory::keys()?)
    }
}

/// Other saved programs. Needs the entry `call:PROGRAM`.
pub mod programs {
    use crate::{CallError, wit};
    use serde::{Serialize, de::DeserializeOwned};

    /// Runs one within both ceilings, and gives its output.
    pub fn call<T: DeserializeOwned>(
        program: &str,
        input: &impl Serialize,
    ) -> Result<T, CallError> {
        Ok(serde_json::from_str(&wit::programs::call(program, &serde_json::to_string(input)?)?)?)
    }
}

/// Tools of the operator's MCP servers. Needs the entry `mcp:SERVER/TOOL`.
pub mod tools {
    use crate::{CallError, Value, wit};

    /// Calls one, and gives its structured result or else its text.
    pub fn call(server: &str, tool: &str, arguments: &Value) -> Result<Value, CallError> {
        Ok(serde_json::from_str(&wit::tools::call(server, tool, &arguments.to_string())?)?)
    }
}
