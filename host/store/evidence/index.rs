//! The list of a program's cases, and which runs get into it.

use crate::rules::digest::Digest;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// How often a run that was done takes the place of another like it, once there is no more room.
const RENEWAL: Duration = Duration::from_secs(3600);
/// How many more of its kind a case of an earlier version counts as, when one must go.
const WEIGHT_OF_AGE: usize = 4;

/// Whose word an expected result is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Label {
    /// The program's own, in a run that was done.
    Program,
    /// A model's, on the long way.
    Model,
    /// A person's correction.
    Person,
}

/// One run that was kept.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KeptCase {
    /// The id of the task that it was kept from.
    pub case: String,
    /// When, as RFC 3339.
    pub kept: String,
    /// The digest of the version that ran.
    pub digest: Digest,
    /// Why it needed a closer look, if it did.
    pub closer_look: Option<String>,
    /// Whose word its expected result is, or `None` if it has none.
    pub labelled_by: Option<Label>,
    /// The start of its expected output.
    pub expects: Option<String>,
    /// The bytes that it takes on disk, if it shares none with another.
    pub size: u64,
    /// The digest of its record.
    pub record: Digest,
    /// Stands for all that the run was given.
    pub(crate) given: Digest,
    /// What runs that are alike have in common.
    pub(crate) kind: String,
}

impl KeptCase {
    fn was_done(&self) -> bool {
        self.closer_look.is_none()
    }

    fn age(&self) -> Duration {
        let kept = humantime::parse_rfc3339(&self.kept).ok();
        kept.and_then(|kept| kept.elapsed().ok()).unwrap_or_default()
    }
}

/// It saturates, since a damaged list can hold any number.
fn size_of_all<'a>(cases: impl Iterator<Item = &'a KeptCase>) -> u64 {
    cases.map(|case| case.size).fold(0, u64::saturating_add)
}

/// A saved program's cases.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Evidence {
    /// Whether it was switched off for this program.
    pub is_off: bool,
    /// Its cases, oldest first.
    pub cases: Vec<KeptCase>,
    /// Why the latest run that could not be kept was not.
    pub not_kept: Option<String>,
}

impl Evidence {
    /// The most runs that were done that it holds, and the most closer looks.
    pub const MOST_OF_EACH: usize = 16;
    /// The largest case, in bytes.
    pub const LARGEST_CASE: u64 = 16 << 20;
    /// The most that its cases take together, in bytes.
    pub const LARGEST: u64 = 64 << 20;

    /// The bytes that its cases take on disk, at most.
    pub fn size(&self) -> u64 {
        size_of_all(self.cases.iter())
    }

    /// Whether a run that was done is worth a look. Most are not, and so cost only this.
    pub(crate) fn has_room_for_done(&self, version: Digest, kind: &str) -> bool {
        let done: Vec<&KeptCase> = self.cases.iter().filter(|case| case.was_done()).collect();
        let Some(newest) = done.last() else { return true };
        let size_with_another = self.size().saturating_add(newest.size);
        let is_full = done.len() >= Self::MOST_OF_EACH || size_with_another > Self::LARGEST;
        if !is_full || newest.digest != version || newest.age() >= RENEWAL {
            return true;
        }
        let of_kind = |kind: &str| done.iter().filter(|case| case.kind == kind).count();
        of_kind(kind) == 0 && done.iter().any(|case| of_kind(&case.kind) > 1)
    }

    /// Whether a run would tell nothing that a case with the same data does not.
    pub(crate) fn knows(&self, given: Digest, version: Digest, has_result: bool) -> bool {
        let Some(case) = self.cases.iter().find(|case| case.given == given) else { return false };
        match case.labelled_by {
            Some(Label::Person) => true,
            Some(Label::Program | Label::Model) => case.digest == version || !has_result,
            None => !has_result,
        }
    }

    /// Adds a case, in place of any with the same data, and drops what there is then no room for.
    pub(crate) fn add(&mut self, new: KeptCase) {
        let version = new.digest;
        let was_done = new.was_done();
        self.cases.retain(|case| case.given != new.given);
        self.cases.push(new);
        let count = self.cases.iter().filter(|case| case.was_done() == was_done).count();
        if count > Self::MOST_OF_EACH {
            self.drop_one(was_done, version);
        }
        while self.size() > Self::LARGEST {
            // Neither sort of case crowds the other out.
            let size_of_done = size_of_all(self.cases.iter().filter(|case| case.was_done()));
            self.drop_one(size_of_done > Self::LARGEST / 2, version);
        }
    }

    /// The oldest of the commonest kind goes, so that the rest stay varied. A person's work goes last.
    fn drop_one(&mut self, was_done: bool, version: Digest) {
        let weight = |case: &KeptCase| {
            if case.labelled_by == Some(Label::Person) {
                return 0;
            }
            let is_alike = |other: &&KeptCase| {
                (other.digest, &other.kind, other.was_done()) == (case.digest, &case.kind, was_done)
            };
            let of_age = if case.digest == version { 0 } else { WEIGHT_OF_AGE };
            self.cases.iter().filter(is_alike).count() + of_age
        };
        let of_the_sort =
            self.cases.iter().enumerate().filter(|(_, one)| one.was_done() == was_done);
        if let Some((position, _)) = of_the_sort.rev().max_by_key(|(_, case)| weight(case)) {
            self.cases.remove(position);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::system::disk;

    fn case(number: usize, kind: &str, closer_look: bool) -> KeptCase {
        KeptCase {
            case: number.to_string(),
            kept: disk::now(),
            digest: Digest::of("version"),
            closer_look: closer_look.then(|| kind.to_owned()),
            labelled_by: Some(Label::Program),
            expects: None,
            size: 4096,
            record: Digest::of(""),
            given: Digest::of(number.to_string()),
            kind: kind.into(),
        }
    }

    fn has(evidence: &Evidence, number: usize) -> bool {
        evidence.cases.iter().any(|case| case.case == number.to_string())
    }

    #[test]
    fn a_rare_kind_and_a_persons_correction_outlast_a_thousand_common_runs() {
        let mut evidence = Evidence::default();
        evidence.add(case(0, "rare", true));
        evidence.add(KeptCase { labelled_by: Some(Label::Person), ..case(1, "common", true) });
        evidence.add(case(2, "common", false));
        for number in 3..1000 {
            evidence.add(case(number, "common", true));
        }

        assert_eq!(evidence.cases.len(), Evidence::MOST_OF_EACH + 1);
        assert!([0, 1, 2, 999].into_iter().all(|number| has(&evidence, number)));
        assert!(!has(&evidence, 3));
    }

    #[test]
    fn large_cases_stay_inside_the_size_and_leave_room_for_both_sorts() {
        let mut evidence = Evidence::default();
        for number in 0..20 {
            evidence
                .add(KeptCase { size: Evidence::LARGEST_CASE, ..case(number, "", number >= 10) });
        }

        assert_eq!(evidence.size(), Evidence::LARGEST);
        assert!([8, 9, 18, 19].into_iter().all(|number| has(&evidence, number)));
    }

    #[test]
    fn once_it_is_full_a_done_run_must_be_of_a_new_kind_version_or_hour() {
        let version = Digest::of("version");
        let mut evidence = Evidence::default();
        for number in 0..Evidence::MOST_OF_EACH {
            assert!(evidence.has_room_for_done(version, "usual"));
            evidence.add(case(number, "usual", false));
        }

        assert!(!evidence.has_room_for_done(version, "usual"));
        assert!(evidence.has_room_for_done(version, "new"));
        assert!(evidence.has_room_for_done(Digest::of("next"), "usual"));
        evidence.cases.last_mut().unwrap().kept = "2020-01-01T00:00:00Z".into();
        assert!(evidence.has_room_for_done(version, "usual"));
    }

    #[test]
    fn a_case_with_a_damaged_size_gives_way_to_the_next() {
        let damaged = KeptCase { size: u64::MAX, ..case(0, "a", false) };
        let mut evidence = Evidence { cases: vec![damaged], ..Evidence::default() };
        assert!(evidence.has_room_for_done(Digest::of("another version"), "a"));

        evidence.add(case(1, "a", false));

        assert!(has(&evidence, 1) && !has(&evidence, 0));
    }
}
