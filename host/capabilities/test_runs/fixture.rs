//! A workspace for unit tests.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::TemporaryFolder;
use crate::capabilities::files::workspace::Workspace;
use crate::store::home::Home;

pub struct Project {
    pub workspace: Workspace,
    pub files: Overlay,
    pub home: Home,
    _folder: TemporaryFolder,
}

impl Project {
    /// A new workspace with these files, each given as its path and text.
    pub fn with(texts: &[(&str, &str)]) -> Self {
        let folder = TemporaryFolder::new().unwrap();
        let root = folder.path().join("work");
        std::fs::create_dir(&root).unwrap();
        let home = Home::at(folder.path().join("home"));
        let workspace = Workspace::open(&root, &home).unwrap();
        let files = Overlay::new(workspace.real.clone());
        let project = Self { workspace, files, home, _folder: folder };
        for (path, text) in texts {
            project.write(path, text);
        }
        project
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.workspace.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
}
