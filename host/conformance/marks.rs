//! Marks such as `{a}` in a case, which stand for what is known only once its stage is set.

use serde::de::DeserializeOwned;
use serde_json::Value;

#[derive(Default)]
pub struct Marks(Vec<Mark>);

struct Mark {
    name: String,
    text: String,
}

impl Marks {
    pub fn add(&mut self, name: &str, text: impl ToString) {
        self.0.push(Mark { name: name.to_owned(), text: text.to_string() });
    }

    /// Reads a value with each mark replaced, however deep it lies.
    pub fn fill<T: DeserializeOwned>(&self, value: &Value) -> serde_json::Result<T> {
        let mut json = value.to_string();
        for mark in &self.0 {
            // A mark is always inside a JSON string, so its text is escaped but not quoted.
            let quoted = Value::from(mark.text.as_str()).to_string();
            json = json.replace(&mark.name, &quoted[1..quoted.len() - 1]);
        }
        serde_json::from_str(&json)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn a_known_mark_is_replaced_at_any_depth_and_its_text_is_not_read_as_json() {
        let mut marks = Marks::default();
        marks.add("{root}", r#"/a "b"\c"#);

        let filled: Value = marks.fill(&json!({ "do": [["{root}/x", "{other}"]] })).unwrap();

        assert_eq!(filled, json!({ "do": [[r#"/a "b"\c/x"#, "{other}"]] }));
    }
}
