//! A command's `write:` paths: making those that are missing, and looking them over afterwards.

use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::{Workspace, nanos};
use crate::capabilities::process::PACKAGE_FOLDERS;
use crate::gate::Gate;
use crate::rules::outcome::MOST_LISTED;
use crate::rules::path::WorkPath;
use crate::rules::spelling::folded;
use rustix::io::Errno;
use std::collections::BTreeSet;

const LONGEST_EXTENSION: usize = 8;

fn writable_scopes(gate: &Gate, workspace: &Workspace) -> Vec<WorkPath> {
    let mut scopes = Vec::new();
    for (scope, writable) in gate.whitelist().with_shell_files().scopes() {
        if writable && !workspace.fence.contains(scope) {
            scopes.push(scope.clone());
        }
    }
    scopes
}

/// The kernel can grant only what exists. Gives each path to make, and whether as a file.
pub fn missing(
    gate: &Gate,
    workspace: &Workspace,
    files: &Overlay,
    line: &str,
) -> Vec<(WorkPath, bool)> {
    let scopes = writable_scopes(gate, workspace);
    let mut missing = Vec::new();
    for scope in &scopes {
        // A command can itself make what lies inside another of its paths.
        let is_inside_another = scopes.iter().any(|other| other != scope && scope.is_within(other));
        if !is_inside_another && files.metadata(scope) == Err(Errno::NOENT) {
            missing.push((scope.clone(), is_meant_as_a_file(scope.name(), line)));
        }
    }
    missing
}

/// `report.txt` is. `v1.2`, `conf.d` and a name that the command uses as a folder are not.
fn is_meant_as_a_file(name: &str, line: &str) -> bool {
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    let is_version = extension.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
        || (stem.ends_with(|c: char| c.is_ascii_digit()) && extension == "x");
    let is_word = (1..=LONGEST_EXTENSION).contains(&extension.len())
        && extension.chars().all(|c| c.is_ascii_alphanumeric());
    let is_used_as_a_folder = line.contains(&format!("{name}/"))
        || line.split(['\n', ';', '&', '|']).any(|part| {
            let part = part.trim_start();
            (part.starts_with("mkdir ") || part.starts_with("cd ")) && part.contains(name)
        });
    !stem.is_empty() && is_word && !is_version && extension != "d" && !is_used_as_a_folder
}

/// The files that other tools run which a command could write, and which have changed since a time.
pub fn sensitive_changed_since(gate: &Gate, workspace: &Workspace, since: i64) -> Vec<WorkPath> {
    let tree = &workspace.real;
    let mut changed = BTreeSet::new();
    // With each path goes the time since which a change to it counts.
    let scopes = writable_scopes(gate, workspace);
    let mut pending: Vec<(WorkPath, i64)> = scopes.into_iter().map(|path| (path, since)).collect();
    while let Some((path, mut since)) = pending.pop() {
        if gate.budget().check().is_err() || changed.len() >= MOST_LISTED {
            break;
        }
        if gate.sensitive().contains(&path) {
            let Ok(found) = tree.metadata(&path) else { continue };
            let is_new = nanos(found.changed) >= since;
            if !found.is_folder() {
                changed.extend(is_new.then_some(path));
                continue;
            }
            // A folder that was moved here brings files that have not themselves changed.
            if is_new && found.modified != found.changed {
                since = i64::MIN;
            }
        }
        // Git rewrites the rest of a repository all the time, and runs none of it.
        if folded(path.name()) == ".git" {
            pending.extend([(path.child("config"), since), (path.child("hooks"), since)]);
            continue;
        }
        let _ = tree.list(&path, |name, kind, _| {
            let inner = path.child(name);
            let is_skipped = PACKAGE_FOLDERS.contains(&name) || name.ends_with(".sample");
            if !is_skipped
                && (kind.is_dir() || gate.sensitive().contains(&inner))
                && !workspace.fence.contains(&inner)
            {
                pending.push((inner, since));
            }
            Ok(())
        });
    }
    changed.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_path_is_a_folder_unless_it_is_plainly_a_file() {
        for file in ["report.txt", "song.mp3", "v1.2.tar.gz"] {
            assert!(is_meant_as_a_file(file, "make"), "{file}");
        }
        for folder in ["dist", "v1.2", "1.0.0-rc1", "api.v2", "3.x", "conf.d", ".cache"] {
            assert!(!is_meant_as_a_file(folder, "make"), "{folder}");
        }
        assert!(!is_meant_as_a_file("example.com", "echo > example.com/index.html"));
        assert!(!is_meant_as_a_file("example.com", "true && mkdir -p example.com"));
    }
}
