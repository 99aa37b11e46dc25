//! Where tests run: a draft of the workspace that they may change, and that is thrown away.

use super::file_kinds::generated_folder;
use super::read::work_path;
use super::snapshot::Snapshot;
use crate::capabilities::files::drafts::{Overlay, Stage};
use crate::capabilities::files::workspace::Workspace;
use crate::capabilities::process::Setting;
use crate::gate::budget::Budget;
use crate::rules::path::WorkPath;
use rustix::fs::FileType;
use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;

/// A larger ignored file is data, which a copy with links leads to and does not hold.
const LARGEST_COPIED: u64 = 8 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum DraftKind {
    /// Overlayfs, at the workspace's own path.
    Layers,
    /// A copy of all but Cargo's builds.
    Copy,
    /// A copy with links to the real packages, builds and repository, for the levels that let tests
    /// read the real files.
    CopyWithLinks,
}

pub struct TestDraft {
    kind: DraftKind,
    /// Where the tests see it.
    pub workspace: Arc<Workspace>,
    files: Overlay,
    stage: Stage,
}

impl TestDraft {
    /// `files` go over `workspace`, which `snapshot` lists.
    pub fn new(
        kind: DraftKind,
        workspace: &Arc<Workspace>,
        mut files: Overlay,
        snapshot: &Snapshot,
        budget: &Budget,
    ) -> io::Result<Self> {
        if kind == DraftKind::Layers {
            let stage = Stage::layers(&files, workspace, budget)?;
            return Ok(Self { kind, workspace: workspace.clone(), files, stage });
        }
        for path in bulky_paths(snapshot) {
            if kind == DraftKind::CopyWithLinks {
                link_to_real(&mut files, workspace, &path)?;
            } else if path.name() == "target" {
                files.leave_out(&path);
            }
        }
        let stage = Stage::copy(&files, workspace, [WorkPath::ROOT].iter(), budget)?;
        let copy = Arc::new(stage.as_workspace(workspace)?);
        Ok(Self { kind, files: Overlay::new(copy.real.clone()), workspace: copy, stage })
    }

    pub fn setting(&self) -> Setting<'_> {
        let layers = (self.kind == DraftKind::Layers).then(|| self.stage.folder());
        Setting { workspace: &self.workspace, files: &self.files, layers }
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// Whether the tests made this file, or wrote to it.
    pub fn was_written(&self, path: &Path) -> bool {
        self.stage.open_if_written(&work_path(path)).is_some()
    }
}

fn bulky_paths(snapshot: &Snapshot) -> BTreeSet<WorkPath> {
    let mut paths = BTreeSet::from([WorkPath::ROOT.child(".git")]);
    for item in &snapshot.ignored {
        let path = work_path(&item.path);
        if let Some(folder) = generated_folder(path.as_str()) {
            paths.insert(WorkPath::ROOT.child(folder));
        } else if item.metadata.size > LARGEST_COPIED {
            paths.insert(path);
        }
    }
    paths
}

/// Tools keep caches in `node_modules`, and its own links lead to the workspace's packages. So it
/// stays a folder, with a link for each installed package.
fn link_to_real(files: &mut Overlay, workspace: &Workspace, path: &WorkPath) -> io::Result<()> {
    let Ok(metadata) = files.metadata(path) else { return Ok(()) };
    let name = path.name();
    if metadata.is_link() {
        return Ok(());
    }
    if !metadata.is_folder() || !(matches!(name, "node_modules" | ".bin") || name.starts_with('@'))
    {
        return Ok(files.show_link(path, &workspace.absolute(path).to_string_lossy())?);
    }
    for (inner, kind) in files.entries(path)? {
        if matches!(inner.name(), ".cache" | ".vite" | ".vite-temp" | ".tmp") {
            files.leave_out(&inner);
        } else if kind == FileType::Directory && inner.names().count() < 64 {
            link_to_real(files, workspace, &inner)?;
        }
    }
    Ok(())
}
