//! Where a script is told that it is.

use crate::rules::machine_path::{MachineView, UNNAMED_WORKSPACE};
use crate::rules::path::WorkPath;
use crate::rules::program::Program;
use crate::rules::spelling::all_paths_to;
use crate::store::tasks::meta::Meta;
use std::path::Path;

/// The folder of a script that lies outside the workspace. Nothing is there.
const ELSEWHERE: &str = "/.subharness-script";

pub struct ScriptPlace {
    /// The workspace's absolute path, which is the script's current folder.
    pub workspace: String,
    /// The script's own folder: from the workspace, or else absolute.
    pub folder: String,
    /// `None` for a script that sees the workspace as `/`, as a component does.
    pub view: Option<MachineView>,
}

impl ScriptPlace {
    pub fn of(program: &Program, meta: &Meta) -> Self {
        if !program.is_main() {
            return Self { workspace: "/".into(), folder: String::new(), view: None };
        }
        // The real path is known even where it is not shown, so that a denial names the entry.
        let mut roots = Vec::new();
        if let Some(workspace) = &meta.script.workspace {
            roots.extend(
                all_paths_to(Path::new(workspace)).iter().map(|root| root.display().to_string()),
            );
        }
        if meta.workspace.is_none() || roots.is_empty() {
            roots.insert(0, UNNAMED_WORKSPACE.into());
        }
        let folder = match &meta.script.folder {
            _ if meta.script.is_elsewhere => ELSEWHERE.to_owned(),
            Some(folder) if !folder.is_root() => folder.to_string(),
            _ => String::new(),
        };
        let workspace = roots[0].clone();
        let absolute = Path::new(&workspace).join(&folder);
        let siblings = program.siblings().iter().map(|one| (&*one.file, &*one.source));
        let mut own_files = Vec::new();
        for (file, source) in siblings.chain(program.script().map(|one| (one.file, one.source))) {
            let path = WorkPath::ROOT.walk(&format!("./{}/{file}", absolute.display()));
            own_files.extend(path.map(|path| (path, source.len())));
        }
        Self { workspace, folder, view: Some(MachineView::new(roots, own_files)) }
    }
}
