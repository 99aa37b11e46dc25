//! The files as the generalist's tools have them.

use crate::capabilities::belt_tool::Arguments;
use crate::capabilities::files::calls::Files;
use crate::gate::Gate;
use crate::gate::fault::Fault;
use crate::gate::paths::LastLink;
use crate::rules::path::WorkPath;

#[derive(Clone)]
pub struct ToolFiles {
    pub files: Files,
    /// Whether the tools must make the calls of the belt's first edition.
    pub is_first_edition: bool,
}

impl ToolFiles {
    /// A component sees the workspace as `/`, and models write paths both ways. A main script's
    /// traceback and arguments have the workspace's real path, so that works too.
    pub fn resolve(&self, gate: &Gate, arguments: &Arguments) -> Result<WorkPath, Fault> {
        let mut path = arguments.text("path");
        if !self.is_first_edition
            && let Some(changes) = self.files.changes()
            && let Some(root) = changes.workspace().root.to_str()
            && let Some(inside) = path.strip_prefix(root)
            && (inside.is_empty() || inside.starts_with('/'))
        {
            path = inside;
        }
        self.files.resolve(gate, &WorkPath::ROOT, &format!("./{path}"), LastLink::Follow)
    }
}
