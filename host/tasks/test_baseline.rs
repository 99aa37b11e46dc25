//! A task's test plan and tests, which are fixed at its first attach and read back at any later
//! one.

use super::services::Services;
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::test_runs::{Base, Baseline, Tester};
use crate::rules::confinement::Confinement;
use crate::rules::error::Result;
use crate::rules::test_options::TestOptions;
use crate::store::settings::Settings;
use crate::store::tasks::Task;
use crate::store::tasks::meta::Meta;
use crate::system::disk::{self, Durability};
use crate::system::threads::off_thread;
use std::path::Path;
use std::sync::Arc;

pub async fn tester(
    services: &Services,
    task: Option<&Task>,
    meta: &Meta,
    workspace: Arc<Workspace>,
    level: Confinement,
) -> Result<Arc<Tester>> {
    let settings = services.settings.clone();
    let options = meta.tests.clone();
    let file = task.map(Task::baseline);
    off_thread(move || {
        let baseline = match &file {
            Some(file) => load_or_take(file, &workspace, &settings, &options)?,
            None => Baseline::take(&workspace, &settings, &options, Base::TheStart)?,
        };
        Ok(Tester::new(baseline, workspace, settings, options, level))
    })
    .await
}

fn load_or_take(
    file: &Path,
    workspace: &Workspace,
    settings: &Settings,
    options: &TestOptions,
) -> Result<Baseline> {
    if let Some(baseline) = disk::load(file)? {
        return Ok(baseline);
    }
    let baseline = Baseline::take(workspace, settings, options, Base::TheStart)?;
    disk::replace(file, &disk::encode(&baseline), Durability::Unsynced)?;
    Ok(baseline)
}
