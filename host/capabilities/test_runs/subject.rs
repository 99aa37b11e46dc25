//! What tests are run on: the real files, or for a run with a draft, a copy of that.

use super::read::work_path;
use super::snapshot::Item;
use crate::capabilities::files::Files;
use crate::capabilities::files::drafts::Stage;
use crate::capabilities::files::workspace::Workspace;
use crate::gate::budget::Budget;
use crate::rules::path::WorkPath;
use crate::system::threads::off_thread;
use std::io;
use std::path::Path;
use std::sync::Arc;

pub struct Subject {
    pub(super) workspace: Arc<Workspace>,
    copy: Option<Stage>,
}

impl Subject {
    pub(super) fn real(workspace: Arc<Workspace>) -> Arc<Self> {
        Arc::new(Self { workspace, copy: None })
    }

    /// A draft that has no change needs no copy.
    pub(super) async fn of(
        real: Arc<Self>,
        files: &Files,
        budget: &Arc<Budget>,
    ) -> io::Result<Arc<Self>> {
        let draft = files.changes().and_then(|changes| changes.draft());
        let Some(files) = draft.and_then(|draft| draft.files()) else { return Ok(real) };
        if files.is_empty() {
            return Ok(real);
        }
        let budget = budget.clone();
        off_thread(move || {
            let copy = Stage::copy(&files, &real.workspace, [WorkPath::ROOT].iter(), &budget)?;
            let workspace = Arc::new(copy.as_workspace(&real.workspace)?);
            Ok(Arc::new(Self { workspace, copy: Some(copy) }))
        })
        .await
    }

    pub(super) fn is_a_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Ignored files are known by their stamps, so an exact copy gets the real file's.
    pub(super) fn give_real_stamps(&self, ignored: &mut [Item]) {
        let Some(copy) = &self.copy else { return };
        for item in ignored {
            let path = work_path(&item.path);
            item.metadata = copy.stands_for(&path, &item.metadata).unwrap_or(item.metadata);
        }
    }

    /// Where the digests of its files are kept. Those of a copy are of no use once it has gone.
    pub(super) fn cache_or<'a>(&'a self, usual: &'a Path) -> &'a Path {
        self.copy.as_ref().map_or(usual, Stage::folder)
    }
}
