//! A package as a script asks for it: by name and version, and never by a URL or a path.

use super::text::shorten;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

const LONGEST: usize = 300;
/// pip takes a name that ends so for a file.
const ARCHIVES: [&str; 7] = [".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"];

/// A package's name, with any extras, versions and markers, such as `requests>=2.31`.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Requirement(String);

impl Requirement {
    /// The most that one script may declare.
    pub const MOST: usize = 100;

    /// The package's name, in the one spelling that an index knows.
    pub fn name(&self) -> String {
        normal_name(split_name(&self.0).0)
    }

    /// An editor needs the SDK to be declared, and the runtime has it.
    pub(crate) fn is_the_sdk(&self) -> bool {
        self.name() == "subharness"
    }

    /// Whether it says no more than the name.
    pub(crate) fn is_bare(&self) -> bool {
        split_name(&self.0).1.is_empty()
    }
}

pub(crate) fn normal_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

fn split_name(text: &str) -> (&str, &str) {
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    text.split_at(text.find(|c| !is_in_name(c)).unwrap_or(text.len()))
}

impl FromStr for Requirement {
    type Err = String;

    /// The installer reads the rest. This refuses whatever it could take for more than a version.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, rest) = split_name(text);
        let rest = rest.trim_start();
        let is_file = ARCHIVES.iter().any(|ending| name.to_lowercase().ends_with(ending));
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && (rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';']))
            && rest
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || " ._-,[]()<>=!~*+;'\"".contains(c))
            && !rest.contains(" -");
        if !is_plain || is_file || text.len() > LONGEST {
            return Err(format!(
                "`{}` is not a package's name with any version, such as `requests>=2.31`; \
                 packages come only from your index, and never from a URL or a path",
                shorten(text, LONGEST)
            ));
        }
        Ok(Self(format!("{}{rest}", normal_name(name))))
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_one_spelling_and_keeps_what_follows_it() {
        let read = |text: &str| text.parse::<Requirement>().unwrap();

        assert_eq!(read(" PyYAML "), read("pyyaml"));
        assert_eq!(read("Ruamel.Yaml_x >=1, <2").to_string(), "ruamel-yaml-x>=1, <2");
        assert_eq!(read("httpx[http2]~=0.28; python_version >= '3.9'").name(), "httpx");
        assert_eq!(read("backports.tarfile").name(), "backports-tarfile");
    }

    #[test]
    fn nothing_else_that_an_installer_would_obey_is_a_requirement() {
        for text in [
            "",
            "a @ https://example.com/a.whl",
            "git+https://example.com/a",
            "./a",
            "a/b",
            "a-1.0-py3-none-any.whl",
            "a.tar.gz[extra]",
            "-e a",
            "--index-url=x",
            "a==1 --hash=x",
            "a==1\n--pre",
            "a==${HOME}",
            "a b",
        ] {
            assert!(text.parse::<Requirement>().is_err(), "{text}");
        }
    }
}
