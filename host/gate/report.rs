//! What a run's outcome and its observer are told: denials, lasting effects, and the log.

use crate::rules::event::{Event, Observer};
use crate::rules::outcome::{Denial, MOST_LISTED, Outcome};
use crate::rules::path::WorkPath;
use crate::system::threads::lock;
use std::sync::Mutex;

pub(super) struct Report {
    observer: Option<Observer>,
    lists: Mutex<Lists>,
}

#[derive(Default)]
struct Lists {
    denied: Vec<Denial>,
    effects: Vec<String>,
    unlisted_effects: usize,
    sensitive: Vec<WorkPath>,
    logged_bytes: usize,
    log_cut: bool,
}

impl Report {
    pub fn new(observer: Option<Observer>) -> Self {
        Self { observer, lists: Mutex::default() }
    }

    pub fn tell(&self, event: Event<'_>) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }

    /// Lists a denial, and tells the observer of it the first time.
    pub fn add_denial(&self, denial: &Denial) {
        if self.add_denial_quietly(denial) {
            self.tell(Event::Denied(denial));
        }
    }

    /// Gives false if the list has this denial already, or is full.
    pub fn add_denial_quietly(&self, denial: &Denial) -> bool {
        let denied = &mut lock(&self.lists).denied;
        if denied.len() >= MOST_LISTED || denied.contains(denial) {
            return false;
        }
        denied.push(denial.clone());
        true
    }

    /// Lists something that undo cannot take back.
    pub fn add_effect(&self, effect: String) {
        let mut lists = lock(&self.lists);
        if lists.effects.len() < MOST_LISTED {
            lists.effects.push(effect);
        } else {
            lists.unlisted_effects += 1;
        }
    }

    /// Takes back one that was listed as it began, and was then denied.
    pub fn withdraw_effect(&self, effect: &str) {
        let mut lists = lock(&self.lists);
        match lists.effects.iter().rposition(|listed| listed == effect) {
            Some(place) => {
                lists.effects.remove(place);
            }
            None => lists.unlisted_effects = lists.unlisted_effects.saturating_sub(1),
        }
    }

    pub fn add_sensitive(&self, path: WorkPath) {
        let sensitive = &mut lock(&self.lists).sensitive;
        if sensitive.len() < MOST_LISTED && !sensitive.contains(&path) {
            sensitive.push(path);
        }
    }

    pub fn effects(&self) -> Vec<String> {
        let lists = lock(&self.lists);
        let mut effects = lists.effects.clone();
        if lists.unlisted_effects > 0 {
            effects.push(format!("and {} more", lists.unlisted_effects));
        }
        effects
    }

    /// How many of `wanted` bytes still fit in a log of `most`. They are counted as logged.
    pub fn take_log_room(&self, wanted: usize, most: usize) -> usize {
        let mut lists = lock(&self.lists);
        let kept = wanted.min(most - lists.logged_bytes);
        lists.logged_bytes += kept;
        lists.log_cut |= kept < wanted;
        kept
    }

    pub fn fill(&self, outcome: &mut Outcome) {
        outcome.effects = self.effects();
        let mut lists = lock(&self.lists);
        outcome.denied = std::mem::take(&mut lists.denied);
        outcome.sensitive = std::mem::take(&mut lists.sensitive);
        outcome.log_cut = lists.log_cut;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn effects_past_the_hundredth_are_only_counted() {
        let report = Report::new(None);

        for number in 0..103 {
            report.add_effect(number.to_string());
        }

        assert_eq!(report.effects()[99..], ["99", "and 3 more"]);
    }

    #[test]
    fn a_log_is_cut_only_past_its_limit() {
        let report = Report::new(None);
        let mut outcome = Outcome::default();

        assert_eq!(report.take_log_room(10, 10), 10);
        report.fill(&mut outcome);
        assert!(!outcome.log_cut);

        assert_eq!(report.take_log_room(1, 10), 0);
        report.fill(&mut outcome);
        assert!(outcome.log_cut);
    }
}
