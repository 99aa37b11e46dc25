//! A ceiling: a whitelist and limits. It can be intersected and compared; there is no union.

use super::call::Call;
use super::entry::Entry;
use super::limits::{Limit, Limits};
use super::path::WorkPath;
use super::site::Site;
use serde::{Deserialize, Serialize};
use std::collections::HashSet;

/// Models, compilers and test suites take minutes where a function takes seconds.
const SLOW_WORK_MS: u64 = 600_000;

/// The entries that a program may use, in the order given and without repeats.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>")]
pub struct Whitelist(Vec<Entry>);

impl Whitelist {
    /// The entries.
    pub fn entries(&self) -> &[Entry] {
        &self.0
    }

    /// Whether it reaches nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some entry reaches everything that `entry` does.
    pub fn covers(&self, entry: &Entry) -> bool {
        self.0.iter().any(|own| own.covers(entry))
    }

    /// The entries that reach past `other`. A shell counts with the files that it gets.
    pub fn beyond(&self, other: &Self) -> Vec<Entry> {
        let theirs = other.with_shell_files();
        let mut wider: Vec<Entry> =
            self.0.iter().filter(|entry| !theirs.covers(entry)).cloned().collect();
        // Both have a shell, but only this one's gets every file.
        let whole_workspace = Entry::Write(WorkPath::ROOT);
        if self.shell_has_whole_workspace()
            && other.covers(&Entry::Shell)
            && !theirs.covers(&whole_workspace)
        {
            wider.push(whole_workspace);
        }
        wider
    }

    /// What both reach.
    pub fn intersect(&self, other: &Self) -> Self {
        let theirs = other.with_shell_files();
        let mut entries = Vec::new();
        for ours in self.with_shell_files().entries() {
            entries.extend(theirs.0.iter().filter_map(|entry| ours.intersect(entry)));
        }
        let mut shared = Self::from(entries);
        // A shell that lost its last path would get the whole workspace.
        if shared.shell_has_whole_workspace() {
            shared.0.retain(|entry| !entry.is_shell());
        }
        shared
    }

    /// What a program with this whitelist reaches when a caller with that one runs it.
    pub(crate) fn under_caller(&self, caller: Option<&Self>) -> Self {
        match caller {
            Some(caller) => self.intersect(caller),
            None => self.clone(),
        }
    }

    /// Whether anything in it can change something outside the process.
    pub fn is_consequential(&self) -> bool {
        self.0.iter().any(Entry::is_consequential)
    }

    /// Whether anything in it reaches the workspace.
    pub fn reaches_files(&self) -> bool {
        self.0.iter().any(Entry::reaches_files)
    }

    pub(crate) fn runs_native_code(&self) -> bool {
        self.0.iter().any(Entry::runs_native_code)
    }

    pub(crate) fn has(&self, kind: impl Fn(&Entry) -> bool) -> bool {
        self.0.iter().any(kind)
    }

    /// Every `read:` and `write:` path, and whether it may be changed.
    pub(crate) fn scopes(&self) -> impl Iterator<Item = (&WorkPath, bool)> {
        self.0.iter().filter_map(|entry| match entry {
            Entry::Read(path) => Some((path, false)),
            Entry::Write(path) => Some((path, true)),
            _ => None,
        })
    }

    /// The name and host of each `secret:` entry.
    pub(crate) fn secrets(&self) -> impl Iterator<Item = (&str, &Site)> {
        self.0.iter().filter_map(|entry| match entry {
            Entry::Secret(name, site) => Some((name.as_str(), site)),
            _ => None,
        })
    }

    /// The secrets that a flow's `pass_for` names, by the secret's name or by its host.
    pub(crate) fn secrets_for(&self, audience: &str) -> Vec<(&str, &Site)> {
        let host = audience.parse::<Site>().ok().filter(Site::is_one_host);
        let mut named = Vec::new();
        for (name, site) in self.secrets() {
            let is_its_host =
                host.as_ref().is_some_and(|host| host.covers(site) || site.covers(host));
            if is_its_host || name.eq_ignore_ascii_case(audience) {
                named.push((name, site));
            }
        }
        named
    }

    pub(crate) fn shell_has_whole_workspace(&self) -> bool {
        self.covers(&Entry::Shell) && self.scopes().next().is_none()
    }

    /// The same whitelist, with the `write` that a shell gets when no path is given spelled out.
    pub(crate) fn with_shell_files(&self) -> Self {
        let mut entries = self.0.clone();
        if self.shell_has_whole_workspace() {
            entries.push(Entry::Write(WorkPath::ROOT));
        }
        Self(entries)
    }

    /// The same, and the `.git` that `bash:git` reads. Only a command gets that.
    pub(crate) fn for_commands(&self) -> Self {
        let mut entries = self.with_shell_files().0;
        if self.covers(&Entry::ShellGit) {
            entries.push(Entry::Read(WorkPath::ROOT.child(".git")));
        }
        Self::from(entries)
    }

    /// What its shell reaches when it may change no file.
    pub(crate) fn read_only(&self) -> Self {
        self.with_shell_files().0.iter().map(Entry::read_only).collect()
    }

    /// Whether a guest may know that this path exists: it is in a scope, or on the way to one.
    pub(crate) fn shows(&self, path: &WorkPath) -> bool {
        self.scopes().any(|(scope, _)| scope.reads(path) || scope.is_within(path))
    }

    /// Whether a folder is a `write:` path, or on the way to one.
    pub(crate) fn leads_to_write_scope(&self, folder: &WorkPath) -> bool {
        self.scopes().any(|(scope, writable)| writable && scope.is_within(folder))
    }

    /// Whether a call is in scope.
    pub(crate) fn judge(&self, call: &Call) -> Result<(), OutOfScope> {
        // A scope would be of no use if the folders above it could not be found or made.
        if let Call::Look { path } | Call::List { path } = call
            && self.shows(path)
        {
            return Ok(());
        }
        if let Call::MakeFolder { path } = call
            && self.leads_to_write_scope(path)
        {
            return Ok(());
        }
        for entry in call.needs().ok_or(OutOfScope::NoEntryWould)? {
            if !self.covers(&entry) {
                return Err(OutOfScope::Needs(entry));
            }
        }
        Ok(())
    }
}

/// Why a whitelist does not allow a call.
#[derive(Debug, PartialEq)]
pub enum OutOfScope {
    Needs(Entry),
    NoEntryWould,
}

impl FromIterator<Entry> for Whitelist {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut seen = HashSet::new();
        Self(entries.into_iter().filter(|entry| seen.insert(entry.clone())).collect())
    }
}

impl From<Vec<Entry>> for Whitelist {
    fn from(entries: Vec<Entry>) -> Self {
        entries.into_iter().collect()
    }
}

/// All that a program may reach and use.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ceiling {
    /// What it may reach.
    pub whitelist: Whitelist,
    /// How much it may use.
    pub limits: Limits,
}

impl Ceiling {
    /// A ceiling with a default for each limit that is not stated.
    pub fn new(whitelist: Whitelist, mut limits: Limits) -> Self {
        let is_slow = whitelist.runs_native_code() || whitelist.covers(&Entry::Model);
        if is_slow && limits.stated(Limit::Time).is_none() {
            limits = limits.with(Limit::Time, SLOW_WORK_MS);
        }
        Self { whitelist, limits: limits.spelled_out() }
    }

    /// What both allow.
    pub fn intersect(&self, other: &Self) -> Self {
        Self {
            whitelist: self.whitelist.intersect(&other.whitelist),
            limits: self.limits.lowered_by(&other.limits),
        }
    }

    /// Each way in which this is wider than `other`. Empty if it stays inside.
    pub fn beyond(&self, other: &Self) -> Vec<String> {
        let mut wider: Vec<String> =
            self.whitelist.beyond(&other.whitelist).iter().map(Entry::to_string).collect();
        for &limit in Limit::ALL {
            let now = self.limits.get(limit);
            let before = other.limits.get(limit);
            if now > before {
                wider.push(format!("{limit} {} → {}", limit.show(before), limit.show(now)));
            }
        }
        wider
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    pub(crate) fn whitelist(entries: &[&str]) -> Whitelist {
        entries.iter().map(|entry| entry.parse().unwrap()).collect()
    }

    fn path(text: &str) -> WorkPath {
        text.parse().unwrap()
    }

    #[test]
    fn a_shell_that_loses_its_last_path_is_dropped_and_not_widened() {
        let ours = whitelist(&["bash", "write:a"]);

        assert_eq!(ours.intersect(&whitelist(&["bash", "write:b"])), whitelist(&[]));
        assert_eq!(ours.intersect(&whitelist(&["bash"])), ours);
        let with_web = |path: &str| whitelist(&["bash:web", path]);
        assert_eq!(with_web("write:a").intersect(&with_web("write:b")), whitelist(&[]));
    }

    #[test]
    fn a_shell_with_no_path_is_wider_than_one_with_a_path() {
        let scoped = whitelist(&["bash", "write:a"]);

        assert_eq!(whitelist(&["bash"]).beyond(&scoped), [Entry::Write(WorkPath::ROOT)]);
        assert_eq!(scoped.beyond(&whitelist(&["bash"])), []);
    }

    #[test]
    fn a_folder_on_the_way_to_a_scope_can_be_listed_and_made_but_not_read() {
        let scoped = whitelist(&["write:out/a"]);

        assert_eq!(scoped.judge(&Call::List { path: path("out") }), Ok(()));
        assert_eq!(scoped.judge(&Call::MakeFolder { path: path("out") }), Ok(()));
        assert_eq!(
            scoped.judge(&Call::Read { path: path("out") }),
            Err(OutOfScope::Needs(Entry::Read(path("out"))))
        );
        assert!(scoped.judge(&Call::Look { path: path("out/b") }).is_err());
    }

    #[test]
    fn no_whitelist_allows_a_call_to_the_outside() {
        let call = Call::Outside { what: "a socket".into() };

        let judged = whitelist(&["write", "web", "bash"]).judge(&call);

        assert_eq!(judged, Err(OutOfScope::NoEntryWould));
    }

    #[test]
    fn a_raised_limit_is_a_widening_and_a_lowered_one_is_not() {
        let usual = Ceiling::new(whitelist(&[]), Limits::default());
        let longer = Ceiling::new(whitelist(&[]), Limits::default().with(Limit::Time, 60_000));

        assert_eq!(longer.beyond(&usual), ["time 30s → 1m"]);
        assert!(usual.beyond(&longer).is_empty());
    }
}
