//! Files that other tools run, where their usual names are links to somewhere else.

use crate::rules::path::WorkPath;
use crate::rules::sensitive::Sensitive;
use std::path::Path;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Adds where each sensitive name at the top of a workspace leads, since the gate judges that path.
pub fn with_link_targets(mut sensitive: Sensitive, root: Option<&Path>) -> Sensitive {
    let Some(root) = root else { return sensitive };
    let mut targets = Vec::new();
    for pattern in sensitive.patterns() {
        let Some(mut path) = WorkPath::ROOT.walk(pattern) else { continue };
        for _ in 0..MOST_LINKS {
            let Some(target) = follow_first_link(root, &path) else { break };
            targets.push(target.clone());
            path = target;
        }
    }
    targets.retain(|target| !target.is_root());
    sensitive.more.extend(targets);
    sensitive
}

/// `None` if there is no link on the path, or it leads out of the workspace.
fn follow_first_link(root: &Path, path: &WorkPath) -> Option<WorkPath> {
    let mut folder = WorkPath::ROOT;
    for name in path.names() {
        let here = folder.child(name);
        let real = root.join(here.as_str());
        if real.symlink_metadata().ok()?.is_symlink() {
            let target = real.read_link().ok()?;
            let target = match target.strip_prefix(root) {
                Ok(inside) => WorkPath::ROOT.walk(inside.to_str()?)?,
                Err(_) if target.is_absolute() => return None,
                Err(_) => folder.walk(target.to_str()?)?,
            };
            return target.walk(path.below(&here).unwrap_or_default());
        }
        folder = here;
    }
    None
}
