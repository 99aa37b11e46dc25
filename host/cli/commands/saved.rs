//! `save`, `list`, `approve`, `revoke`, `diff` and `remove`.

use super::Context;
use crate::cli::arguments::{Approve, Named};
use crate::cli::console::{Exit, counted, listed, note, table};
use crate::cli::terminal::choose;
use serde_json::json;
use subharness::{Answer, Difference, Error, ErrorKind, Mode, Result, SavedProgram, Terms};

impl Context {
    pub(super) async fn save(&self, named: &Named, why: &str) -> Result<Exit> {
        let program = self.load(named).await?;
        let (version, is_new) = self.host.save(&program, why)?;
        let name = program.name().to_lowercase();
        let waits = !program.ceiling().whitelist.is_empty()
            && self.host.approval(&program, None)?.is_none();
        let mut report = json!(version);
        (report["name"], report["new"], report["needs_approval"]) =
            (json!(name), is_new.into(), waits.into());
        Ok(self.console.report(&report, || {
            let saved = format!("{name}@{}", version.version);
            let done =
                if is_new { format!("saved {saved}") } else { format!("unchanged: it is {saved}") };
            if waits {
                format!("{done}\nit waits for your approval: subharness approve {name}")
            } else {
                done
            }
        }))
    }

    pub(super) fn list(&self) -> Result<Exit> {
        let programs = self.host.list()?;
        Ok(self.console.report(&json!({ "programs": programs }), || {
            if programs.is_empty() {
                return "no program is saved; keep one with `subharness save PROGRAM --why TEXT`"
                    .into();
            }
            let head =
                ["PROGRAM", "RUNS", "DONE", "LONG WAY", "HELD", "TOKENS", "TIME", "APPROVAL"];
            table([head.map(String::from).into()].into_iter().chain(programs.iter().map(row)))
        }))
    }

    pub(super) async fn approve(&self, approve: &Approve) -> Result<Exit> {
        let (program, folder) = (self.load(&approve.named).await?, &approve.named.folder);
        self.host.check(&program)?;
        let job = if approve.anywhere { folder.job().dir(folder.path()) } else { folder.job() };
        let mut card = self.host.card(&program, &job).await?;
        if approve.anywhere {
            card.workspace = card.workspace.map(|_| "anywhere".into());
        }
        let mut shown = card.to_string();
        shown += match approve.mode {
            Some(Mode::Always) => "  changes · made without asking you\n",
            Some(Mode::Never) => "  changes · refused\n",
            _ => "",
        };
        if approve.later_versions {
            shown += "  later versions · accepted unseen, while they stay inside this ceiling\n";
        }
        let refused =
            |why: &str| Error::new(ErrorKind::NotApproved, format!("{} {why}", program.name()));
        match if approve.yes { None } else { choose(&format!("{shown}Approve it?"), None).await } {
            Some(Answer::No) => return Err(refused("was not approved: you said no")),
            Some(_) => {}
            None => {
                note(shown.trim_end());
                if !approve.yes {
                    return Err(refused("was not approved: there is nobody here to ask")
                        .with_help("read the card above, and add --yes"));
                }
            }
        }
        let mut terms = Terms::default();
        (terms.mode, terms.anywhere) = (approve.mode, approve.anywhere);
        terms.later_versions = approve.later_versions;
        let approval = self.host.approve(&program, &job, &terms)?;
        Ok(self.console.report(&approval, || match &approval.workspace {
            Some(workspace) => format!("approved {} for {}", approval.name, workspace.display()),
            None => format!("approved {}", approval.name),
        }))
    }

    pub(super) async fn revoke(&self, named: &Named) -> Result<Exit> {
        let count = match self.host.revoke_saved(&named.program)? {
            Some(count) => count,
            None => self.host.revoke(&self.load(named).await?)?,
        };
        let text = || format!("withdrew {} of {}", counted(count, "approval"), named.program);
        Ok(self.console.report(&json!({ "revoked": count }), text))
    }

    pub(super) async fn diff(&self, named: &Named, later: Option<&str>) -> Result<Exit> {
        let program = self.load(named).await?;
        let found = match later {
            Some(later) => {
                Difference::between(&program, &self.host.load(later, named.folder.path())?)
            }
            None => self.host.diff(&program)?,
        };
        Ok(self.console.report(&found, || {
            let rows = [
                ("from", found.from.to_string()),
                ("to", found.to.to_string()),
                ("widened", listed(&found.widened)),
                ("narrowed", listed(&found.narrowed)),
                ("changed", listed(&found.changed)),
            ];
            let lines = found.lines.as_deref().map(crate::cli::console::marked).unwrap_or_default();
            table(rows.map(|(label, text)| vec![label.to_owned(), text])) + &lines
        }))
    }

    pub(super) fn remove(&self, name: &str) -> Result<Exit> {
        self.host.remove(name)?;
        Ok(self.console.report(&json!({ "removed": name }), || format!("removed {name}")))
    }
}

fn row(program: &SavedProgram) -> Vec<String> {
    let standing = match (&program.problem, &program.approval) {
        (Some(problem), _) => problem.clone(),
        _ if program.needs_no_approval => "none needed".into(),
        (_, None) => "waits for you".into(),
        (_, Some(approval)) => {
            let place = approval.workspace.as_ref().map(|path| format!(" for {}", path.display()));
            let mode = approval.mode.map(|mode| format!(", mode {mode}"));
            format!("approved{}{}", place.unwrap_or_default(), mode.unwrap_or_default())
        }
    };
    let record = &program.record;
    let counts = [record.runs, record.done, record.long_way, record.held, record.spend.tokens];
    let time = format!("{:.1}s", record.spend.time_ms as f64 / 1000.0);
    let name = format!("{}@{}", program.name, program.versions.len());
    [name]
        .into_iter()
        .chain(counts.map(|count| count.to_string()))
        .chain([time, standing])
        .collect()
}
