//! Whether a person has agreed to a program's card.

use super::ceiling::{Ceiling, Whitelist};
use super::digest::Digest;
use super::entry::Entry;
use super::long_way::CloserLook;
use super::mode::Mode;
use super::program::Program;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// Consent to a program's card for one run. It never enlarges a manifest.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub enum Consent {
    /// None is given here: a stored approval or a person must give it.
    #[default]
    Ask,
    /// It is given, whatever the card says.
    Given,
    /// It is given if these entries cover the program's whitelist.
    Within(Whitelist),
}

impl Consent {
    /// The entries of a whitelist that this consent does not cover.
    pub(crate) fn leaves_open(&self, whitelist: &Whitelist) -> Vec<Entry> {
        match self {
            Self::Given => Vec::new(),
            Self::Within(allowed) => whitelist.beyond(allowed),
            Self::Ask => whitelist.entries().to_vec(),
        }
    }
}

/// What a run's consent rests on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Basis {
    /// It was given for this run, or the program can use nothing.
    ThisRun,
    StoredApproval,
}

impl Basis {
    /// `None` if a person must be shown the card. `open` is what the job's own consent leaves open.
    pub fn find(open: &[Entry], stored: Option<&Approval>) -> Option<Self> {
        if open.is_empty() {
            Some(Self::ThisRun)
        } else if stored.is_some() {
            Some(Self::StoredApproval)
        } else {
            None
        }
    }

    /// Whether it can be withdrawn between a task's spawn and an attach.
    pub fn can_be_revoked(self) -> bool {
        self == Self::StoredApproval
    }
}

/// A person's stored yes to one card.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Approval {
    /// The program's name when it was approved. It confers nothing.
    pub name: String,
    /// The bytes that were approved.
    pub digest: Digest,
    /// The ceiling that the card showed.
    pub ceiling: Ceiling,
    /// Whether the card let a closer look lead to the long way.
    pub long_way: bool,
    /// Whether the card said that it runs as native code.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub native: bool,
    /// The workspace that it holds for, or `None` for anywhere.
    pub workspace: Option<PathBuf>,
    /// The mode for runs that give none.
    pub mode: Option<Mode>,
    /// Set if later versions of this saved program are accepted inside the same ceiling. It
    /// identifies that saved program.
    pub later_versions: Option<String>,
    /// When it was given, as RFC 3339.
    pub approved: String,
}

impl Approval {
    /// Whether it holds in this workspace, or with `None` in some one.
    pub(crate) fn holds_in(&self, workspace: Option<&Path>) -> bool {
        self.workspace.is_none() || workspace.is_none() || self.workspace.as_deref() == workspace
    }

    /// Whether it also holds for this later version of the saved program with this lineage.
    pub(crate) fn extends_to(&self, later: &Program, lineage: &str) -> bool {
        self.later_versions.as_deref() == Some(lineage)
            && widening(later, &self.ceiling, self.long_way, self.native).is_empty()
    }
}

/// Each way in which a program is wider than a ceiling, its long-way switch, and whether it was
/// for native code.
pub fn widening(program: &Program, ceiling: &Ceiling, long_way: bool, native: bool) -> Vec<String> {
    let mut wider = program.ceiling().beyond(ceiling);
    if reaches_long_way(program.ceiling(), program.manifest().long_way)
        && !reaches_long_way(ceiling, long_way)
    {
        wider.push("the long way".into());
    }
    if program.is_native() && !native {
        wider.push("native code".into());
    }
    wider
}

fn reaches_long_way(ceiling: &Ceiling, switched_on: bool) -> bool {
    // A model can be set up after the approval.
    let has_generalist = true;
    CloserLook::decide(&ceiling.whitelist, switched_on, has_generalist) == CloserLook::LongWay
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    fn program(keys: &str) -> Program {
        let script = Program::from_bytes("job.py", &b"pass"[..]).unwrap();
        script.with_manifest("m", format!("name = 'job'\n{keys}")).unwrap()
    }

    fn approval_of(program: &Program) -> Approval {
        Approval {
            name: program.name().into(),
            digest: program.digest(),
            ceiling: program.ceiling().clone(),
            long_way: program.manifest().long_way,
            native: false,
            workspace: Some("/here".into()),
            mode: None,
            later_versions: Some("lineage".into()),
            approved: String::new(),
        }
    }

    #[test]
    fn an_entry_that_nobody_consented_to_needs_a_stored_approval() {
        let reader = program("whitelist = ['read']");
        let allowing = |entry: &str| {
            Consent::Within(whitelist(&[entry])).leaves_open(&reader.ceiling().whitelist)
        };

        assert_eq!(Basis::find(&allowing("write"), None), Some(Basis::ThisRun));
        assert_eq!(Basis::find(&allowing("read:docs"), None), None);
        assert_eq!(
            Basis::find(&allowing("read:docs"), Some(&approval_of(&reader))),
            Some(Basis::StoredApproval)
        );
    }

    #[test]
    fn an_approval_holds_only_in_its_own_workspace() {
        let approval = approval_of(&program("whitelist = ['read']"));

        assert!(approval.holds_in(Some(Path::new("/here"))));
        assert!(!approval.holds_in(Some(Path::new("/here/below"))));
    }

    #[test]
    fn an_approval_extends_only_to_versions_of_its_lineage_that_reach_no_further() {
        let approval = approval_of(&program("whitelist = ['read', 'model']\nlong_way = false"));
        let narrower = program("whitelist = ['read:docs']");

        assert!(approval.extends_to(&narrower, "lineage"));
        assert!(!approval.extends_to(&narrower, "another"));
        assert!(!approval.extends_to(&program("whitelist = ['write']"), "lineage"));
        assert!(!approval.extends_to(&program("whitelist = ['model']"), "lineage"));
    }
}
