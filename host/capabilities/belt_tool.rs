//! What a capability gives the generalist: a tool, described to the model and checked on the way
//! in.

use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::rules::ceiling::Whitelist;
use crate::rules::entry::Entry;
use crate::rules::json;
use async_trait::async_trait;
use serde_json::{Map, Value, json};

/// One answer must leave room in a model's context for the next.
pub const LONGEST_ANSWER: usize = 24_000;

#[async_trait]
pub trait BeltTool: Sync {
    fn spec(&self) -> &'static ToolSpec;

    /// The arguments fit the spec. The calls go through the gate, as a program's do.
    async fn use_tool(&self, gate: &Gate, arguments: &Arguments) -> Result<String, Fault>;

    fn is_offered(&self, whitelist: &Whitelist) -> bool {
        self.spec().is_offered(whitelist)
    }

    fn description(&self, whitelist: &Whitelist) -> String {
        describe(self.spec().does, whitelist, self.spec().opened_by)
    }

    fn parameters(&self) -> Value {
        self.spec().parameters()
    }

    fn read_arguments(&self, text: &str) -> Result<Arguments, Fault> {
        self.spec().read_arguments(text)
    }
}

/// What a tool does, and in the card's words each entry that says where or on what.
pub fn describe(does: &str, whitelist: &Whitelist, bears_on_it: impl Fn(&Entry) -> bool) -> String {
    let mut allowed = Vec::new();
    for entry in whitelist.entries() {
        // These say no more than that the tool is there.
        if bears_on_it(entry) && !matches!(entry, Entry::Tests | Entry::Ask | Entry::Memory) {
            allowed.push(entry.in_plain_words(whitelist.entries()));
        }
    }
    if allowed.is_empty() {
        return does.to_owned();
    }
    format!("{does} You may: {}.", allowed.join("; "))
}

pub struct ToolSpec {
    pub name: &'static str,
    pub does: &'static str,
    /// The entries that bear on it. They are listed in its description.
    pub opened_by: fn(&Entry) -> bool,
    pub arguments: &'static [Argument],
}

pub struct Argument {
    name: &'static str,
    kind: Kind,
    is_required: bool,
}

/// Named as in JSON Schema.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
enum Kind {
    String,
    Integer,
    Object,
}

impl Argument {
    pub const fn text(name: &'static str) -> Self {
        Self { name, kind: Kind::String, is_required: true }
    }

    pub const fn integer(name: &'static str) -> Self {
        Self { name, kind: Kind::Integer, is_required: true }
    }

    pub const fn object(name: &'static str) -> Self {
        Self { name, kind: Kind::Object, is_required: true }
    }

    pub const fn optional(self) -> Self {
        Self { is_required: false, ..self }
    }

    fn accepts(&self, given: &Value) -> bool {
        match self.kind {
            _ if given.is_null() => !self.is_required,
            Kind::String => given.is_string(),
            Kind::Integer => given.is_u64(),
            Kind::Object => given.is_object(),
        }
    }
}

impl ToolSpec {
    fn is_offered(&self, whitelist: &Whitelist) -> bool {
        // A secret alone reaches no host.
        whitelist.has(|entry| (self.opened_by)(entry) && !matches!(entry, Entry::Secret(..)))
    }

    pub fn parameters(&self) -> Value {
        let mut properties = Map::new();
        let mut required = Vec::new();
        for argument in self.arguments {
            properties.insert(argument.name.into(), json!({ "type": argument.kind.to_string() }));
            if argument.is_required {
                required.push(argument.name);
            }
        }
        json!({ "type": "object", "properties": properties, "required": required })
    }

    /// Reads what a model gave. An error tells it what to put right.
    pub fn read_arguments(&self, text: &str) -> Result<Arguments, Fault> {
        let given: Map<String, Value> =
            json::parse("the arguments", text).map_err(Fault::failed)?;
        for argument in self.arguments {
            if !argument.accepts(given.get(argument.name).unwrap_or(&Value::Null)) {
                let Argument { name, kind, .. } = argument;
                let why = format!("`{}` needs `{name}` to be given as a JSON {kind}", self.name);
                return Err(Fault::Failed(why));
            }
        }
        Ok(Arguments(given))
    }
}

/// Arguments that fit a tool's spec.
pub struct Arguments(Map<String, Value>);

impl Arguments {
    /// It is empty if it was optional and not given.
    pub fn text(&self, name: &str) -> &str {
        self.optional_text(name).unwrap_or_default()
    }

    pub fn optional_text(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn integer(&self, name: &str) -> Option<u64> {
        self.0.get(name)?.as_u64()
    }

    pub fn object(&self, name: &str) -> Option<&Map<String, Value>> {
        self.0.get(name)?.as_object()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    const FETCH: ToolSpec = ToolSpec {
        name: "fetch",
        does: "Fetch.",
        opened_by: |entry| matches!(entry, Entry::Web(_) | Entry::Secret(..)),
        arguments: &[Argument::text("url"), Argument::integer("offset").optional()],
    };

    #[test]
    fn an_argument_that_is_missing_or_of_another_type_is_named() {
        let refusal = |text: &str| FETCH.read_arguments(text).err().map(|why| why.to_string());

        assert_eq!(refusal(r#"{"url": "a", "offset": null, "more": 1}"#), None);
        assert_eq!(refusal("{}").unwrap(), "`fetch` needs `url` to be given as a JSON string");
        assert_eq!(
            refusal(r#"{"url": "a", "offset": -1}"#).unwrap(),
            "`fetch` needs `offset` to be given as a JSON integer"
        );
    }

    #[test]
    fn a_secret_is_listed_with_a_tool_and_does_not_open_it() {
        let both = whitelist(&["web", "secret:A@example.com", "read:a"]);

        assert!(!FETCH.is_offered(&whitelist(&["secret:A@example.com"])));
        assert!(FETCH.is_offered(&both));
        assert_eq!(
            describe(FETCH.does, &both, FETCH.opened_by),
            "Fetch. You may: send and fetch anything, at any public web host; \
             use your secret A at example.com, without seeing it."
        );
    }
}
