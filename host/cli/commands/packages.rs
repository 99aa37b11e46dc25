//! `lock`.

use super::context::Context;
use crate::cli::arguments::ProgramFlags;
use crate::cli::exit::Exit;
use crate::cli::layout::listed;
use crate::cli::{executor, load, progress};
use serde_json::json;
use subharness::{Consent, Job, Result};

pub async fn lock(context: &Context, flags: &ProgramFlags, upgrade: bool) -> Result<Exit> {
    let host = &context.host;
    let program = load::find(host, flags)?;
    // To ask for this is to agree to the download.
    let job = Job::new().consent(Consent::Given);
    let executor = executor::progress_only();
    let locked = if upgrade {
        host.upgrade(&program, &job, &executor).await?
    } else {
        host.lock(&program, &job, &executor).await?
    };
    progress::clear();
    host.check(&locked)?;
    let packages = locked.locked_packages().unwrap_or_default();
    let report = json!({ "packages": packages, "digest": locked.digest() });
    Ok(context.console.report(&report, || format!("locked {}", listed(&packages))))
}
