//! The `package.json` that a script lies under, with its `package-lock.json`.

use crate::rules::error::{Error, Result};
use crate::rules::json;
use crate::rules::requirement::Requirement;
use serde_json::Value;

const KINDS: [&str; 4] =
    ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

pub struct PackageFile {
    name: String,
    package: Value,
    lock: Value,
}

impl PackageFile {
    /// Each file is its name and its text.
    pub fn parse((name, text): (&str, &str), lock: Option<(&str, &str)>) -> Result<Self> {
        let package = json::parse(name, text)?;
        let lock = match lock {
            Some((name, text)) => json::parse(name, text)?,
            None => Value::Null,
        };
        Ok(Self { name: name.to_owned(), package, lock })
    }

    /// How it declares a package: at its locked version, if the lock is up to date.
    pub fn requirement(&self, package: &str) -> Result<Option<Requirement>> {
        for kind in KINDS {
            let Some(range) = self.package[kind][package].as_str() else { continue };
            let refuse = |why| Error::invalid(format!("{}: {why}", self.name));
            let declared = Requirement::of_npm(&format!("{package}@{range}")).map_err(refuse)?;
            let locked = &self.lock["packages"];
            if locked[""][kind][package] == range
                && let Some(version) = locked[format!("node_modules/{package}")]["version"].as_str()
            {
                return Requirement::of_npm(&format!("{package}@{version}"))
                    .map(Some)
                    .map_err(refuse);
            }
            return Ok(Some(declared));
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_locked_version_holds_only_while_the_range_is_the_one_that_was_locked() {
        let package = r#"{"dependencies": {"a": "^1", "b": "^3", "c": "file:../c"}}"#;
        let lock = r#"{"packages": {"": {"dependencies": {"a": "^1", "b": "^2"}},
            "node_modules/a": {"version": "1.2.0"}, "node_modules/b": {"version": "2.0.0"}}}"#;
        let file = PackageFile::parse(("package.json", package), Some(("lock", lock))).unwrap();
        let declared = |name| file.requirement(name).unwrap().map(|found| found.to_string());

        assert_eq!(declared("a").unwrap(), "a@1.2.0");
        assert_eq!(declared("b").unwrap(), "b@^3");
        assert_eq!(declared("d"), None);
        assert!(
            file.requirement("c").unwrap_err().message().contains("never from a URL or a path")
        );
    }
}
