//! A package as a script asks for it: by name and version, and never by a URL or a path.

use super::language::Language;
use super::text::shorten;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

const LONGEST: usize = 300;
/// An installer takes a name that ends so for a file.
const ARCHIVES: [&str; 7] = [".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz"];

/// A package's name with any version, such as `requests>=2.31` or `zod@^4`. What it means depends on
/// the script's language.
#[derive(
    Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, SerializeDisplay, DeserializeFromStr,
)]
pub struct Requirement(String);

impl Requirement {
    /// The most that one script may declare.
    pub const MOST: usize = 100;

    /// The package's name.
    pub fn name(&self) -> String {
        split_name(&self.0).0.to_owned()
    }

    /// The same in the one spelling that this language's index knows.
    pub(crate) fn in_language(&self, language: Language) -> Result<Self, String> {
        if language == Language::Python { Self::of_pypi(&self.0) } else { Self::of_npm(&self.0) }
    }

    /// The installer reads the rest. This refuses whatever it could take for more than a version.
    pub(crate) fn of_pypi(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (name, rest) = split_name(text);
        let rest = rest.trim_start();
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && (rest.is_empty() || rest.starts_with(['[', '(', '<', '>', '=', '!', '~', ';']))
            && rest
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || " ._-,[]()<>=!~*+;'\"".contains(c))
            && !rest.contains(" -");
        if !is_plain || is_archive(name) || text.len() > LONGEST {
            return Err(refusal(text, "`requests>=2.31`"));
        }
        Ok(Self(format!("{}{rest}", normal_name(name))))
    }

    /// Likewise, for npm.
    pub(crate) fn of_npm(given: &str) -> Result<Self, String> {
        let text = given.trim();
        let text = text.strip_prefix("npm:").unwrap_or(text);
        let (name, rest) = split_name(text);
        let range = rest.strip_prefix('@').unwrap_or_default().trim();
        let is_plain = is_npm_name(name)
            && (rest.is_empty() || rest.starts_with('@'))
            && range.chars().all(|c| c.is_ascii_alphanumeric() || " .-+^~<>=|*".contains(c))
            && !range.starts_with('.');
        if !is_plain || is_archive(range) || text.len() > LONGEST {
            return Err(refusal(given, "`zod@^4`"));
        }
        Ok(Self(if range.is_empty() { name.to_owned() } else { format!("{name}@{range}") }))
    }

    /// The versions that an npm package may have.
    pub(crate) fn npm_range(&self) -> &str {
        split_name(&self.0).1.strip_prefix('@').unwrap_or("latest")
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

fn refusal(text: &str, example: &str) -> String {
    format!(
        "`{}` is not a package's name with any version, such as {example}; \
         packages come only from your index, and never from a URL or a path",
        shorten(text, LONGEST)
    )
}

pub(crate) fn is_archive(text: &str) -> bool {
    ARCHIVES.iter().any(|ending| text.to_lowercase().ends_with(ending))
}

pub(crate) fn normal_name(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || "._-".contains(c)
}

pub(crate) fn is_npm_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric()) && word.chars().all(is_in_name)
    };
    match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, name)) => is_word(scope) && is_word(name),
        None => is_word(name) && !is_archive(name) && name != "node_modules",
    }
}

/// An npm package's name may have a scope, as in `@types/node`.
fn split_name(text: &str) -> (&str, &str) {
    let scope = if text.starts_with('@') { text.find('/').map_or(0, |slash| slash + 1) } else { 0 };
    let end = text[scope..].find(|c| !is_in_name(c)).map_or(text.len(), |end| scope + end);
    text.split_at(end)
}

impl FromStr for Requirement {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(requirement) = Self::of_npm(text) {
            return Ok(requirement);
        }
        match Self::of_pypi(text) {
            Ok(requirement) => Ok(requirement),
            Err(_) => Err(refusal(text.trim(), "`requests>=2.31` or `zod@^4`")),
        }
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
        let read = |text: &str| {
            text.parse::<Requirement>().unwrap().in_language(Language::Python).unwrap()
        };

        assert_eq!(read(" PyYAML "), read("pyyaml"));
        assert_eq!(read("Ruamel.Yaml_x >=1, <2").to_string(), "ruamel-yaml-x>=1, <2");
        assert_eq!(read("httpx[http2]~=0.28; python_version >= '3.9'").name(), "httpx");
        assert_eq!(read("backports.tarfile").name(), "backports-tarfile");
    }

    #[test]
    fn an_npm_name_is_kept_as_it_is_written() {
        let read =
            |text: &str| text.parse::<Requirement>().unwrap().in_language(Language::JavaScript);

        assert_eq!(read("lodash.get").unwrap().name(), "lodash.get");
        assert_eq!(read("npm:@a/B@>=1 <3").unwrap().to_string(), "@a/B@>=1 <3");
        assert!(read("zod>=4").unwrap_err().contains("such as `zod@^4`"));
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
            "a@npm:b",
            "a@owner/repository",
            "a@.",
            "a@1.tgz",
            "@a/../b",
        ] {
            assert!(text.parse::<Requirement>().is_err(), "{text}");
        }
    }
}
