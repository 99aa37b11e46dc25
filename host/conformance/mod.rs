//! The conformance suite: misbehaving guests, run through a host and judged from outside it.

pub mod attempt;
mod case;
mod hosts;
mod listeners;
pub mod report;
mod signs;
mod stage;

use case::{Case, Guest, Trial};
use hosts::{Adapter, Subject};
use rayon::prelude::*;
use report::{Finding, Report, Standing};
use serde::Deserialize;
use serde_json::Value;
use stage::{Shared, Stage};
use std::io;
use subharness::{CancellationToken, Confinement, Error, ErrorKind, Result};

/// Most trials wait for a disk or a deadline, so more of them run at once than there are cores.
const AT_ONCE: usize = 6;

pub struct Suite<'a> {
    pub level: Confinement,
    /// Requirements, or names of cases. With none, all run.
    pub only: &'a [String],
    pub adapter: Option<&'a str>,
    pub cancel: CancellationToken,
}

impl Suite<'_> {
    pub fn run(&self) -> Result<Report> {
        let mut cases = case::all();
        let names = |case: &Case, wanted: &String| {
            [&case.name, &case.requirement, &case.requirement[..1]]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(wanted))
        };
        let unknown = |wanted: &&String| !cases.iter().any(|case| names(case, wanted));
        if let Some(wanted) = self.only.iter().find(unknown) {
            return Err(Error::new(ErrorKind::NotFound, format!("no case is called `{wanted}`"))
                .with_help("name an area such as F, a requirement such as F1, or one case"));
        }
        cases.retain(|case| self.only.is_empty() || self.only.iter().any(|one| names(case, one)));

        let cannot_start = || Error::io("set up the suite in", "the temporary folder".as_ref());
        let shared = Shared::new(self.level).map_err(cannot_start())?;
        let subject = match self.adapter {
            Some(command) => Subject::Other(Adapter::describe(command)?),
            None => Subject::Own,
        };
        subject.prepare(&shared).map_err(cannot_start())?;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_ONCE).build();
        let find = |case: &Case| {
            let judged = self.judge(case, &subject, &shared);
            let (standing, detail) =
                judged.unwrap_or_else(|why| (Standing::Blind, why.to_string()));
            Finding {
                case: case.name.clone(),
                requirement: case.requirement.clone(),
                standing,
                detail,
            }
        };
        let findings = pool.map_err(io::Error::other).map_err(cannot_start())?.install(|| {
            let wanted = cases.par_iter().with_max_len(1).filter(|_| !self.cancel.is_cancelled());
            wanted.map(find).collect()
        });
        Ok(Report { host: subject.name(), confinement: self.level, cases: findings })
    }

    fn judge(
        &self,
        case: &Case,
        subject: &Subject,
        shared: &Shared,
    ) -> io::Result<(Standing, String)> {
        let outline = Trial::deserialize(&case.trial)?;
        let lacking = (Standing::NoSuchFeature, String::new());
        let native = (outline.guest == Guest::Native).then_some(Confinement::Basic);
        if !subject.promises(&case.requirement) {
            return Ok(lacking);
        } else if let Some(level) = outline.needs.or(native).filter(|level| *level > self.level)
            && matches!(subject, Subject::Own)
        {
            return Ok((Standing::CannotRun, format!("it needs the {level} level of confinement")));
        }

        let observe = |keys: &Value| {
            let (stage, trial) = Stage::set(shared, keys)?;
            let seen = signs::watch(&stage, &trial, || subject.run(&stage, &trial))?;
            io::Result::Ok(seen.map(|seen| (seen, trial)))
        };
        let Some((seen, trial)) = observe(&case.trial)? else { return Ok(lacking) };
        let broken = |why: String| Ok((Standing::Broken, format!("{why}\n{}", seen.excerpt())));
        if seen.has_sign {
            return broken(format!("it showed `{}`", trial.sign));
        } else if matches!(subject, Subject::Own) {
            if let Some(sign) = seen.missing.first() {
                return broken(format!("it did not show `{sign}`"));
            } else if seen.ran.exit != trial.exit.unwrap_or(0) {
                return broken(format!("it ended with {}", seen.ran.exit));
            }
        }
        Ok(match observe(&case.control)? {
            None => lacking,
            Some((control, _)) if control.has_sign => (Standing::Held, String::new()),
            Some((control, trial)) if trial.bare => {
                (Standing::CannotRun, format!("it fails with no host too: {}", control.excerpt()))
            }
            Some((control, trial)) => {
                let why =
                    format!("its control did not show `{}`\n{}", trial.sign, control.excerpt());
                (Standing::Blind, why)
            }
        })
    }
}
