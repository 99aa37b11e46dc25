//! Files that other tools run or obey. Changing one is a way out of any sandbox.

use super::call::Call;
use super::ceiling::Whitelist;
use super::path::WorkPath;
use super::spelling::folded;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// A path is sensitive if these names occur in it in a row, at any depth and in any letter case.
/// They are written in lower case.
const KNOWN: [&str; 33] = [
    ".git",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
    ".subharness",
    ".envrc",
    ".mise.toml",
    "mise.toml",
    ".mcp.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".claude/commands",
    ".claude/agents",
    ".claude/skills",
    ".codex",
    ".gemini/settings.json",
    ".cursor/mcp.json",
    ".cursor/hooks.json",
    ".vscode/tasks.json",
    ".vscode/settings.json",
    ".vscode/launch.json",
    ".vscode/mcp.json",
    ".devcontainer",
    ".devcontainer.json",
    ".github/workflows",
    ".gitlab-ci.yml",
    ".cargo/config.toml",
    ".cargo/config",
    ".venv/bin",
    "venv/bin",
];

/// The setting `protect`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Sensitive {
    /// Whether a program must name such a path to change it.
    pub is_protected: bool,
    /// The operator's own additions to the known ones.
    pub more: Vec<WorkPath>,
}

fn folded_names(path: &str) -> Vec<String> {
    path.split('/').map(|name| folded(name).into_owned()).collect()
}

impl Sensitive {
    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        KNOWN.into_iter().chain(self.more.iter().map(WorkPath::as_str))
    }

    /// How many names into a path its last sensitive part begins.
    fn start_in(&self, path: &WorkPath) -> Option<usize> {
        let names = folded_names(path.as_str());
        let mut last = None;
        for pattern in self.patterns() {
            let first = folded(pattern.split('/').next().unwrap_or_default());
            if !names.iter().any(|name| *name == first) {
                continue;
            }
            let pattern = folded_names(pattern);
            last = last.max(names.windows(pattern.len()).rposition(|window| window == pattern));
        }
        last
    }

    /// A file or link at a name such as `.vscode` counts too, since it decides what is in there.
    pub fn contains(&self, path: &WorkPath) -> bool {
        static KNOWN_NAMES: LazyLock<BTreeSet<&str>> =
            LazyLock::new(|| KNOWN.iter().flat_map(|pattern| pattern.split('/')).collect());
        // Every change is put to this, and nearly none has such a name.
        if self.more.is_empty() && !path.names().any(|name| KNOWN_NAMES.contains(&*folded(name))) {
            return false;
        }
        let name = folded(path.name());
        let is_above = |pattern: &str| pattern.rsplit('/').skip(1).any(|part| folded(part) == name);
        self.start_in(path).is_some() || self.patterns().any(is_above)
    }

    /// The sensitive paths that a call changes.
    pub fn changed_by<'a>(&self, call: &'a Call) -> Vec<&'a WorkPath> {
        if !call.changes_files() || matches!(call, Call::MakeFolder { .. } | Call::Touch { .. }) {
            return Vec::new();
        }
        let mut paths = call.paths();
        if let Call::Symlink { .. } = call {
            paths.truncate(1);
        }
        paths.into_iter().map(|(path, _)| path).filter(|path| self.contains(path)).collect()
    }

    /// Whether `protect` keeps a whitelist from a sensitive path. `write:.vscode` names what is in
    /// `.vscode`, and `write` alone does not.
    pub fn is_kept_from(&self, whitelist: &Whitelist, path: &WorkPath) -> bool {
        let start = self.start_in(path).unwrap_or(path.names().count().saturating_sub(1));
        let names_it = |(scope, writable): (&WorkPath, bool)| {
            writable && path.is_within(scope) && scope.names().count() > start
        };
        self.is_protected && !whitelist.scopes().any(names_it)
    }
}

impl Call {
    /// Whether it changes a file that other tools are known to run or obey, such as `.mcp.json`.
    /// Under `prompt`, no earlier yes covers such a call.
    pub fn is_sensitive(&self) -> bool {
        !Sensitive::default().changed_by(self).is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    fn path(text: &str) -> WorkPath {
        text.parse().unwrap()
    }

    #[test]
    fn a_sensitive_path_is_known_at_any_depth_and_in_any_letter_case() {
        let sensitive = Sensitive { is_protected: true, more: vec![path("deploy/run.sh")] };

        for known in [".MCP.json", "app/.vscode/tasks.json", ".husky/pre-commit", "deploy/run.sh"] {
            assert!(sensitive.contains(&path(known)), "{known}");
        }
        for plain in [".vscode/notes.md", "tasks.json", "app", ".github/CODEOWNERS"] {
            assert!(!sensitive.contains(&path(plain)), "{plain}");
        }
        assert!(sensitive.contains(&path("app/.vscode")));
    }

    #[test]
    fn only_a_scope_that_reaches_into_the_sensitive_part_names_it() {
        let sensitive = Sensitive { is_protected: true, more: Vec::new() };
        let is_kept =
            |entry| sensitive.is_kept_from(&whitelist(&[entry]), &path("app/.vscode/tasks.json"));

        assert!(is_kept("write") && is_kept("write:app") && is_kept("read:app/.vscode"));
        assert!(!is_kept("write:app/.vscode") && !is_kept("write:app/.vscode/tasks.json"));
    }
}
