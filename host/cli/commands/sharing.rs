//! `push` and `pull`.

use super::{Context, write_file};
use crate::cli::arguments::Named;
use crate::cli::console::{Exit, table};
use crate::cli::progress;
use serde_json::json;
use std::path::Path;
use subharness::Result;

impl Context {
    pub(super) async fn push(&self, named: &Named, reference: &str, sign: bool) -> Result<Exit> {
        let program = self.load(named).await?;
        progress::spin(&format!("pushing {reference}"));
        let pinned = self.host.push(&program, reference, sign).await?;
        progress::clear();
        let report = json!({ "reference": pinned, "digest": program.digest(), "signed": sign });
        Ok(self.console.report(&report, || pinned.clone()))
    }

    pub(super) async fn pull(&self, reference: &str, output: Option<&Path>) -> Result<Exit> {
        progress::spin(&format!("pulling {reference}"));
        let program = self.host.pull(reference).await?;
        progress::clear();
        let (name, provenance) = (program.name().to_lowercase(), self.host.provenance(&program)?);
        let mut report = json!(provenance);
        (report["name"], report["digest"]) = (json!(name), json!(program.digest()));
        let (kept, next) = match output {
            Some(file) => {
                write_file(file, program.bytes())?;
                (file.display().to_string(), format!("subharness inspect {}", file.display()))
            }
            None => {
                let (saved, is_new) = self.host.save_pulled(&program)?;
                (report["version"], report["new"]) = (saved.version.into(), is_new.into());
                (format!("{name}@{}", saved.version), format!("subharness approve {name}"))
            }
        };
        let origin = provenance
            .iter()
            .flat_map(|from| [("from", from.reference.clone()), ("signed", from.signature())]);
        let rows = [("saved", kept)].into_iter().chain(origin).chain([("next", next)]);
        Ok(self
            .console
            .report(&report, || table(rows.map(|(label, text)| vec![label.to_owned(), text]))))
    }
}
