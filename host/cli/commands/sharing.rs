//! `push` and `pull`.

use super::context::Context;
use crate::cli::arguments::ProgramFlags;
use crate::cli::exit::Exit;
use crate::cli::layout::Fields;
use crate::cli::{load, output_file, progress};
use serde_json::json;
use std::path::Path;
use subharness::Result;

pub async fn push(
    context: &Context,
    flags: &ProgramFlags,
    reference: &str,
    sign: bool,
) -> Result<Exit> {
    let program = load::program(&context.host, flags).await?;
    progress::spin(&format!("pushing {reference}"));
    let pinned = context.host.push(&program, reference, sign).await?;
    progress::clear();
    let report = json!({ "reference": pinned, "digest": program.digest(), "signed": sign });
    Ok(context.console.report(&report, || pinned))
}

pub async fn pull(context: &Context, reference: &str, output: Option<&Path>) -> Result<Exit> {
    let host = &context.host;
    progress::spin(&format!("pulling {reference}"));
    let program = host.pull(reference).await?;
    progress::clear();
    let name = program.name().to_lowercase();
    let provenance = host.provenance(&program)?;

    let mut report = json!(provenance);
    report["name"] = json!(name);
    report["digest"] = json!(program.digest());
    let mut fields = Fields::default();
    let next_command;
    if let Some(file) = output {
        output_file::write(file, program.bytes())?;
        fields.add("saved", file.display());
        next_command = format!("subharness inspect {}", file.display());
    } else {
        let (saved, is_new) = host.save_pulled(&program)?;
        report["version"] = saved.version.into();
        report["new"] = is_new.into();
        fields.add("saved", format!("{name}@{}", saved.version));
        next_command = format!("subharness approve {name}");
    }
    if let Some(provenance) = &provenance {
        fields.add("from", &provenance.reference);
        fields.add("signed", provenance.signature());
    }
    fields.add("next", next_command);
    Ok(context.console.report(&report, || fields.into_table()))
}
