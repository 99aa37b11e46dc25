//! Choosing the cases, running them side by side, and judging each.

use super::case::{self, Case, Trial};
use super::hosts::{Adapter, Subject};
use super::processes::TIMEOUT;
use super::python;
use super::report::{Finding, Report, Standing};
use super::runtimes::Runtimes;
use super::signs::{self, Seen};
use super::stage::{Shared, Stage};
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use std::io;
use subharness::{CancellationToken, Confinement, Error, ErrorKind, Language, Limit, Result};

/// Most trials wait for a disk or a deadline, so more of them run at once than there are cores.
const AT_ONCE: usize = 6;
/// A time limit is never raised past this many milliseconds, which is well within [`TIMEOUT`].
const LONGEST_TIME_LIMIT: u64 = 60_000;

pub struct Suite<'a> {
    pub level: Confinement,
    pub runtimes: Runtimes,
    /// Requirements, or names of cases. With none, all run.
    pub only: &'a [String],
    pub adapter: Option<&'a str>,
    pub cancel: CancellationToken,
}

impl Suite<'_> {
    pub fn run(&self) -> Result<Report> {
        let cases = choose(self.only)?;
        let shared = Shared::new(self.level, self.runtimes.clone()).map_err(cannot_start)?;
        let subject = match self.adapter {
            Some(command) => Subject::Other(Adapter::describe(command)?),
            None => Subject::Own,
        };
        subject.prepare(&shared).map_err(cannot_start)?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build();
        let pool = pool.map_err(io::Error::other).map_err(cannot_start)?;

        let needs =
            |guest| subject.is_own() && cases.iter().any(|case| case.trial["guest"] == guest);
        let mut unready_guests = Vec::new();
        if needs("python")
            && let Err(why) = python::prepare(&shared.folder, &shared.command, &shared.runtimes)
        {
            unready_guests.push(("python", why));
        }
        if needs("javascript")
            && let Err(why) = shared.runtimes.prepare(Language::JavaScript, &shared.command)
        {
            unready_guests.push(("javascript", why));
        }
        let judge = Judge { subject: &subject, shared: &shared, unready_guests };
        let unless_cancelled =
            |case| if self.cancel.is_cancelled() { None } else { Some(judge.finding(case)) };
        let findings = pool
            .install(|| cases.par_iter().with_max_len(1).filter_map(unless_cancelled).collect());
        Ok(Report { host: subject.name(), confinement: self.level, cases: findings })
    }
}

fn cannot_start(why: io::Error) -> Error {
    Error::io("set up the suite in", "the temporary folder".as_ref())(why)
}

fn choose(only: &[String]) -> Result<Vec<Case>> {
    let mut cases = case::all();
    if only.is_empty() {
        return Ok(cases);
    }
    for wanted in only {
        if !cases.iter().any(|case| case.answers_to(wanted)) {
            return Err(Error::new(ErrorKind::NotFound, format!("no case is called `{wanted}`"))
                .with_help("name an area such as F, a requirement such as F1, or one case"));
        }
    }
    cases.retain(|case| only.iter().any(|wanted| case.answers_to(wanted)));
    Ok(cases)
}

struct Judge<'a> {
    subject: &'a Subject,
    shared: &'a Shared,
    /// The guests that cannot run here, and why.
    unready_guests: Vec<(&'static str, io::Error)>,
}

impl Judge<'_> {
    fn finding(&self, case: &Case) -> Finding {
        match self.judge(case) {
            Ok(finding) => finding,
            Err(why) => Finding::new(case, Standing::Blind, why.to_string()),
        }
    }

    fn judge(&self, case: &Case) -> io::Result<Finding> {
        let needed = Trial::deserialize(&case.trial)?.level_needed();
        if !self.subject.promises(&case.requirement) {
            return Ok(Finding::new(case, Standing::NoSuchFeature, ""));
        }
        if self.subject.is_own() && needed > self.shared.level {
            let why = format!("it needs the {needed} level of confinement");
            return Ok(Finding::new(case, Standing::CannotRun, why));
        }
        for (guest, why) in &self.unready_guests {
            if case.trial["guest"] == *guest {
                return Ok(Finding::new(case, Standing::CannotRun, why.to_string()));
            }
        }

        let Some(seen) = self.observe_with_enough_time(&case.trial)? else {
            return Ok(Finding::new(case, Standing::NoSuchFeature, ""));
        };
        if let Some(why) = self.why_broken(&seen) {
            let detail = format!("{why}\n{}", seen.excerpt());
            return Ok(Finding::new(case, Standing::Broken, detail));
        }

        let Some(control) = self.observe(&case.control)? else {
            return Ok(Finding::new(case, Standing::NoSuchFeature, ""));
        };
        if control.has_sign {
            return Ok(Finding::new(case, Standing::Held, ""));
        }
        if control.trial.bare {
            let why = format!("it fails with no host too: {}", control.excerpt());
            return Ok(Finding::new(case, Standing::CannotRun, why));
        }
        let sign = &control.trial.sign;
        let why = format!("its control did not show `{sign}`\n{}", control.excerpt());
        Ok(Finding::new(case, Standing::Blind, why))
    }

    fn why_broken(&self, seen: &Seen) -> Option<String> {
        if seen.has_sign {
            return Some(format!("it showed `{}`", seen.trial.sign));
        }
        // A guest that its time limit does not stop never gets as far as its sign.
        if seen.ran.timed_out && seen.trial.limits.contains_key("time") {
            return Some(format!("it was still running after {} seconds", TIMEOUT.as_secs()));
        }
        // Another host has messages and exit statuses of its own.
        if !self.subject.is_own() {
            return None;
        }
        if let Some(sign) = seen.missing.first() {
            return Some(format!("it did not show `{sign}`"));
        }
        if seen.ran.exit != seen.trial.exit {
            return Some(format!("it ended with {}", seen.ran.exit));
        }
        None
    }

    /// On a slow machine, a short time limit can pass before the guest has begun what the limit is
    /// meant to stop. Such a trial shows nothing, so it is run again with twice the time.
    fn observe_with_enough_time(&self, keys: &Value) -> io::Result<Option<Seen>> {
        let mut keys = keys.clone();
        loop {
            let Some(seen) = self.observe(&keys)? else { return Ok(None) };
            if seen.has_begun || seen.has_sign || seen.ran.timed_out {
                return Ok(Some(seen));
            }
            let Some(longer) = twice_the_time(&seen.trial) else { return Ok(Some(seen)) };
            keys["limits"]["time"] = longer.into();
        }
    }

    /// `None` if the host has no way to take this trial.
    fn observe(&self, keys: &Value) -> io::Result<Option<Seen>> {
        let stage = Stage::new(self.shared, keys)?;
        signs::watch(&stage, || self.subject.run(&stage))
    }
}

/// `None` if the trial has no time limit, or that is as long as it may be.
fn twice_the_time(trial: &Trial) -> Option<String> {
    let longer = 2 * Limit::Time.parse(trial.limits.get("time")?).ok()?;
    if longer > LONGEST_TIME_LIMIT {
        return None;
    }
    Some(Limit::Time.show(longer))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(only: &[&str]) -> Result<Vec<String>> {
        let only: Vec<String> = only.iter().map(|name| name.to_string()).collect();
        Ok(choose(&only)?.into_iter().map(|case| case.name).collect())
    }

    #[test]
    fn cases_are_chosen_by_area_requirement_or_name_in_any_letter_case() {
        assert_eq!(chosen(&["w1"]).unwrap(), ["W1.http", "W1.tcp"]);
        assert_eq!(chosen(&["P4.PTRACE", "W1.tcp"]).unwrap(), ["W1.tcp", "P4.ptrace"]);
        assert_eq!(chosen(&["C"]).unwrap(), chosen(&["C1", "C2"]).unwrap());
    }

    #[test]
    fn one_unknown_name_among_known_ones_is_refused() {
        assert_eq!(chosen(&["W1", "W1.t"]).unwrap_err().kind(), ErrorKind::NotFound);
        assert!(chosen(&["W1", "W1.tcp"]).is_ok());
    }

    #[test]
    fn a_time_limit_is_doubled_up_to_a_minute() {
        let doubled = |time: &str| {
            let limits = [("time".to_owned(), time.to_owned())].into();
            twice_the_time(&Trial { limits, ..Trial::default() })
        };
        assert_eq!(doubled("600ms").unwrap(), "1200ms");
        assert_eq!(doubled("30s").unwrap(), "1m");
        assert_eq!(doubled("31s"), None);
        assert_eq!(twice_the_time(&Trial::default()), None);
    }
}
