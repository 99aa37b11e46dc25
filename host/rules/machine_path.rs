//! The paths of a main script, which sees the workspace where the machine has it.
//!
//! So its arguments, its current folder and the paths that its commands print all mean what they do
//! with no sandbox. Nothing else of the machine is there.

use super::path::WorkPath;

/// The name that always leads to a guest's scratch folder.
pub const SCRATCH: &str = ".subharness-scratch";
/// The name that leads to a script's packages.
pub const PACKAGES: &str = ".subharness-packages";
pub const TMP: &str = "tmp";
pub const NULL: &str = "dev/null";
/// Where a script that reaches no files is told that it is, since the real place is not its to know.
pub const UNNAMED_WORKSPACE: &str = "/workspace";

#[derive(Debug, PartialEq)]
pub enum Leads {
    /// Into the workspace or to one of the guest's own places, by this path from the workspace.
    Inside(String),
    /// Into the machine's `/tmp`, for which the scratch folder stands in. It has that path there.
    Temporary(String),
    Outside,
}

/// What a script knows to be there without looking.
#[derive(Debug, PartialEq)]
pub enum Known {
    Folder,
    File { size: usize },
}

pub struct MachineView {
    /// The absolute paths at which the script finds the workspace.
    roots: Vec<String>,
    /// Its own file and its siblings, from `/`, each with its size.
    own_files: Vec<(WorkPath, usize)>,
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

/// The rest of a path that begins with a folder, with any `..` and last slash left as they are.
fn below(path: &str, folder: &str) -> Option<String> {
    let mut rest = path;
    for wanted in names(folder) {
        let mut name = "";
        while matches!(name, "" | ".") && !rest.is_empty() {
            (name, rest) = rest.split_once('/').unwrap_or((rest, ""));
        }
        if name != wanted {
            return None;
        }
    }
    Some(format!("./{rest}"))
}

impl MachineView {
    pub fn new(roots: Vec<String>, own_files: Vec<(WorkPath, usize)>) -> Self {
        Self { roots, own_files }
    }

    /// Where a path from `/` leads. Inside the workspace, that is for the gate to work out.
    pub fn follow(&self, path: &str) -> Leads {
        if let Some(rest) = self.in_workspace(path) {
            return Leads::Inside(rest);
        }
        // Nothing outside the workspace has links.
        let Some(plain) = WorkPath::ROOT.walk(path) else { return Leads::Outside };
        if let Some(rest) = self.in_workspace(plain.as_str()) {
            return Leads::Inside(rest);
        }
        let first = plain.names().next();
        if matches!(first, Some(SCRATCH | PACKAGES)) || plain.as_str() == NULL {
            return Leads::Inside(plain.to_string());
        }
        match below(plain.as_str(), TMP) {
            Some(rest) => Leads::Temporary(format!("{SCRATCH}/{rest}")),
            None => Leads::Outside,
        }
    }

    fn in_workspace(&self, path: &str) -> Option<String> {
        self.roots.iter().find_map(|root| below(path, root))
    }

    /// Resolving its current folder or its `__file__` looks at each folder on the way.
    pub fn known(&self, path: &str) -> Option<Known> {
        let path = WorkPath::ROOT.walk(path)?;
        if let Some(&(_, size)) = self.own_files.iter().find(|(file, _)| *file == path) {
            return Some(Known::File { size });
        }
        let leads_to_a_root = self.roots.iter().any(|root| below(root, path.as_str()).is_some());
        if leads_to_a_root || self.own_files.iter().any(|(file, _)| file.is_within(&path)) {
            return Some(Known::Folder);
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_workspace_and_a_guests_own_places_are_there() {
        let view = MachineView::new(vec!["/tmp/work".into()], Vec::new());
        let inside = |path: &str| Leads::Inside(path.into());

        assert_eq!(view.follow("tmp/work"), inside("./"));
        assert_eq!(view.follow("tmp//./work/a/../b/"), inside("./a/../b/"));
        assert_eq!(view.follow("tmp/work/../a"), inside("./../a"));
        assert_eq!(view.follow("etc/../tmp/work/a"), inside("./a"));
        assert_eq!(view.follow("dev/null"), inside("dev/null"));
        assert_eq!(view.follow("tmp/work2"), Leads::Temporary(format!("{SCRATCH}/./work2")));
        for path in [".", "etc/passwd", "../a", "tmp/../a", ".subharness-scratch/../a"] {
            assert_eq!(view.follow(path), Leads::Outside, "{path}");
        }
    }

    #[test]
    fn its_own_files_and_the_folders_on_the_way_are_known() {
        let script = "home/a/work/tools/job.py";
        let view =
            MachineView::new(vec!["/home/a/work".into()], vec![(script.parse().unwrap(), 5)]);

        assert_eq!(view.known(script), Some(Known::File { size: 5 }));
        for folder in [".", "home/a/", "home/a/work", "home/a/work/tools"] {
            assert_eq!(view.known(folder), Some(Known::Folder), "{folder}");
        }
        for other in ["home/b", "home/a/work/tools/other.py", "home/a/wor"] {
            assert_eq!(view.known(other), None, "{other}");
        }
    }
}
