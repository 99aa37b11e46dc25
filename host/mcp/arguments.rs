//! Reading the arguments of a call.

use serde::de::DeserializeOwned;
use serde_json::Value;
use subharness::{Error, ErrorKind, Input, Result};

/// An agent's JSON is parsed again, to hold it to the same bounds as anyone's.
pub fn to_input(value: Value) -> Result<Input> {
    Input::parse("the input", value.to_string())
}

pub fn parse<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(|why| {
        // The cause can quote an argument of any length.
        let message = format!("the arguments do not fit: {:.300}", why.to_string());
        Error::new(ErrorKind::Invalid, message)
            .with_help("follow the tool's input schema")
            .with_source(why)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn an_argument_of_the_wrong_type_is_quoted_only_in_part() {
        assert!(parse::<bool>(json!(true)).unwrap());

        let error = parse::<bool>(json!("x".repeat(1000))).unwrap_err();

        let cause = error.message().strip_prefix("the arguments do not fit: ").unwrap();
        assert_eq!(cause.len(), 300);
    }
}
