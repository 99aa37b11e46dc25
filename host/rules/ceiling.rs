//! A ceiling: a whitelist and limits. It can be intersected and compared; there is no union.

use super::call::Call;
use super::entry::Entry;
use super::limits::{Limit, Limits};
use super::path::WorkPath;
use super::site::Site;
use serde::{Deserialize, Serialize};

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
        let whole = Entry::Write(WorkPath::ROOT);
        if self.shell_has_whole_workspace() && other.covers(&Entry::Shell) && !theirs.covers(&whole)
        {
            wider.push(whole);
        }
        wider
    }

    /// What both reach.
    pub fn intersect(&self, other: &Self) -> Self {
        let both = |a: &Self, b: &Self| -> Self {
            a.0.iter().flat_map(|a| b.0.iter().filter_map(|b| a.meet(b))).collect()
        };
        let mut shared = both(&self.with_shell_files(), &other.with_shell_files());
        // A shell that lost its last path would get the whole workspace.
        if shared.shell_has_whole_workspace() {
            shared.0.retain(|entry| *entry != Entry::Shell);
        }
        shared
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
        self.covers(&Entry::Shell) || self.covers(&Entry::Tests)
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

    /// The secrets that an audience names, by the secret's name or by its host.
    pub(crate) fn secrets_for<'a>(
        &'a self,
        audience: &'a str,
    ) -> impl Iterator<Item = (&'a String, &'a Site)> {
        let as_host = audience.parse::<Site>().ok().filter(Site::is_one_host);
        self.0.iter().filter_map(move |entry| match entry {
            Entry::Secret(name, site)
                if name.eq_ignore_ascii_case(audience)
                    || as_host
                        .as_ref()
                        .is_some_and(|host| host.covers(site) || site.covers(host)) =>
            {
                Some((name, site))
            }
            _ => None,
        })
    }

    pub(crate) fn shell_has_whole_workspace(&self) -> bool {
        self.covers(&Entry::Shell) && self.scopes().next().is_none()
    }

    /// The same whitelist, with the `write` that a shell gets when no path is given spelled out.
    pub(crate) fn with_shell_files(&self) -> Self {
        let implied = self.shell_has_whole_workspace().then_some(Entry::Write(WorkPath::ROOT));
        self.0.iter().cloned().chain(implied).collect()
    }

    /// Whether a guest may know that this path exists: it is in a scope, or on the way to one.
    pub(crate) fn shows(&self, path: &WorkPath) -> bool {
        self.scopes().any(|(scope, _)| scope.reads(path) || scope.below(path).is_some())
    }

    /// Whether a call is in scope. If not, gives the entry that would allow it, where one would.
    pub(crate) fn judge(&self, call: &Call) -> Result<(), Option<Entry>> {
        match call {
            Call::Look { path } | Call::List { path } if self.shows(path) => Ok(()),
            Call::MakeFolder { path }
                if self.scopes().any(|(scope, write)| write && scope.below(path).is_some()) =>
            {
                Ok(())
            }
            _ => match call.needs().ok_or(None)?.into_iter().find(|entry| !self.covers(entry)) {
                Some(missing) => Err(Some(missing)),
                None => Ok(()),
            },
        }
    }
}

impl FromIterator<Entry> for Whitelist {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        let mut seen = std::collections::HashSet::new();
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
        // Models, compilers and test suites take minutes where a function takes seconds.
        if limits.stated(Limit::Time).is_none()
            && (whitelist.runs_native_code() || whitelist.covers(&Entry::Model))
        {
            limits = limits.with(Limit::Time, 600_000);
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
        let raised = Limit::ALL.iter().filter_map(|&limit| {
            let (now, before) = (self.limits.get(limit), other.limits.get(limit));
            (now > before).then(|| format!("{limit} {} → {}", limit.show(before), limit.show(now)))
        });
        self.whitelist.beyond(&other.whitelist).iter().map(Entry::to_string).chain(raised).collect()
    }
}
