//! Paths inside the workspace, and the names that a scope leaves out.

use super::spelling::folded;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

/// The longest path that a guest or a manifest may give, in bytes.
pub const LONGEST: usize = 4096;

/// A path relative to the workspace, with no `.` or `..` in it. The workspace itself shows as `.`.
#[derive(
    Debug,
    Clone,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    SerializeDisplay,
    DeserializeFromStr,
)]
pub struct WorkPath(String);

impl WorkPath {
    /// The workspace itself.
    pub const ROOT: Self = Self(String::new());

    /// Whether this is the workspace itself.
    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// The path with `/` between its names; `.` for the workspace itself.
    pub fn as_str(&self) -> &str {
        if self.is_root() { "." } else { &self.0 }
    }

    pub(crate) fn names(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|name| !name.is_empty())
    }

    pub(crate) fn name(&self) -> &str {
        self.names().next_back().unwrap_or(".")
    }

    pub(crate) fn parent(&self) -> Option<Self> {
        match self.0.rsplit_once('/') {
            Some((parent, _)) => Some(Self(parent.to_owned())),
            None if self.is_root() => None,
            None => Some(Self::ROOT),
        }
    }

    /// The folders above this path, nearest first, down to the workspace itself.
    pub(crate) fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// Adds names that hold no `.` or `..`.
    pub(crate) fn child(&self, names: &str) -> Self {
        if self.is_root() {
            Self(names.to_owned())
        } else if names.is_empty() {
            self.clone()
        } else {
            Self(format!("{}/{names}", self.0))
        }
    }

    /// Where a relative path leads from here if nothing on it is a link. `None` is outside.
    pub(crate) fn walk(&self, relative: &str) -> Option<Self> {
        if relative.starts_with('/') {
            return None;
        }
        let mut names: Vec<&str> = self.names().collect();
        for name in relative.split('/') {
            match name {
                "" | "." => {}
                ".." => {
                    names.pop()?;
                }
                _ => names.push(name),
            }
        }
        Some(Self(names.join("/")))
    }

    /// Where a link at this path leads, if a guest may leave such a link. Other tools follow links,
    /// so none may lead out. A `..` after a name could be made to, by a later link at that name.
    pub(crate) fn link_destination(&self, target: &str) -> Option<Self> {
        let mut from_first_name =
            target.split('/').skip_while(|name| matches!(*name, "" | "." | ".."));
        let climbs_after_a_name = from_first_name.any(|name| name == "..");
        if climbs_after_a_name || target.len() > LONGEST {
            return None;
        }
        self.parent()?.walk(target)
    }

    /// The rest of this path, if it is `folder` or lies inside it.
    pub(crate) fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// As [`Self::below`], for a path that is known to be in a folder which it may spell otherwise.
    pub(crate) fn past_names_of(&self, folder: &Self) -> &str {
        let depth = folder.names().count();
        self.0.splitn(depth + 1, '/').nth(depth).unwrap_or_default()
    }

    /// Whether this is `folder`, or lies inside it.
    pub(crate) fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// Whether a `read` scope here reaches `path`. A secret name counts only below the scope, so
    /// naming one reaches it.
    pub(crate) fn reads(&self, path: &Self) -> bool {
        path.below(self).is_some_and(|rest| !rest.split('/').any(is_secret))
    }

    /// Whether a `write` scope here may change `path`.
    pub(crate) fn writes(&self, path: &Self) -> bool {
        let Some(rest) = path.below(self) else { return false };
        !rest.split('/').any(|name| is_secret(name) || is_protected(name))
    }
}

/// Whether a file or folder of this name usually holds credentials.
pub(crate) fn is_secret(name: &str) -> bool {
    const NAMES: [&str; 16] = [
        ".env",
        ".envrc",
        ".ssh",
        ".gnupg",
        ".aws",
        ".kube",
        ".netrc",
        ".npmrc",
        ".pypirc",
        ".git-credentials",
        "id_rsa",
        "id_dsa",
        "id_ecdsa",
        "id_ecdsa_sk",
        "id_ed25519",
        "id_ed25519_sk",
    ];
    const SAMPLES: [&str; 4] = [".example", ".sample", ".template", ".dist"];
    let name = folded(name);
    let holds_variables = name.starts_with(".env.") || name.ends_with(".env");
    let is_sample = SAMPLES.iter().any(|end| name.ends_with(end));
    NAMES.contains(&&*name) || is_key_file(&name) || (holds_variables && !is_sample)
}

pub(crate) fn is_key_file(name: &str) -> bool {
    const ENDINGS: [&str; 8] =
        ["pem", "key", "p12", "pfx", "ppk", "jks", "keychain", "keychain-db"];
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    ENDINGS.contains(&&*folded(ending))
}

/// Whether other tools obey what is under this name, so that changing it would run code.
pub(crate) fn is_protected(name: &str) -> bool {
    matches!(&*folded(name), ".git" | ".subharness")
}

impl FromStr for WorkPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.len() > LONGEST || text.contains('\0') {
            return Err(format!("a path has at most {LONGEST} bytes and no NUL"));
        }
        Self::ROOT.walk(text).ok_or_else(|| {
            format!(
                "`{text}` is outside the workspace; paths are relative to it, and --dir chooses it"
            )
        })
    }
}

impl fmt::Display for WorkPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Two relative paths as one, with a `..` left only at the start.
pub(crate) fn joined(folder: &str, path: &str) -> String {
    let mut names = Vec::new();
    for name in folder.split('/').chain(path.split('/')) {
        if name == ".." && names.last().is_some_and(|last| *last != "..") {
            names.pop();
        } else if !matches!(name, "" | ".") {
            names.push(name);
        }
    }
    names.join("/")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> WorkPath {
        text.parse().unwrap()
    }

    #[test]
    fn a_path_that_leaves_the_workspace_does_not_parse() {
        assert_eq!(path("./a//b/../c/").as_str(), "a/c");
        for outside in ["..", "a/../../b", "/a", "a\0"] {
            assert!(outside.parse::<WorkPath>().is_err(), "{outside:?}");
        }
    }

    #[test]
    fn a_scope_leaves_out_secret_names_unless_it_names_them() {
        for secret in ["a/.env", "a/.ENV.local", "prod.env", ".ssh/config", "a/tls.Key"] {
            assert!(!WorkPath::ROOT.reads(&path(secret)), "{secret}");
            assert!(path(secret).reads(&path(secret)), "{secret}");
        }
        assert!(WorkPath::ROOT.reads(&path(".env.example")));
    }

    #[test]
    fn a_protected_name_is_read_and_not_written() {
        assert!(WorkPath::ROOT.reads(&path(".GIT/config")));
        assert!(!WorkPath::ROOT.writes(&path(".GIT/config")));
        assert!(WorkPath::ROOT.writes(&path(".github/config")));
    }

    #[test]
    fn a_link_may_climb_only_before_its_first_name_and_never_out() {
        let link = path("a/link");

        assert_eq!(link.link_destination("../b/c"), Some(path("b/c")));
        assert_eq!(link.link_destination("b/../c"), None);
        assert_eq!(link.link_destination("../../b"), None);
        assert_eq!(link.link_destination("/b"), None);
    }
}
