//! A workspace as one run found it, as far as that is known.

use super::call::Call;
use super::digest::Digest;
use super::path::WorkPath;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// What was at a path. Times are nanoseconds since 1970.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Found {
    Absent,
    /// If it `is_listed`, every name in it is known.
    Folder {
        is_listed: bool,
    },
    Link {
        target: String,
    },
    /// Its `content` is known only if the run read or changed it.
    File {
        size: u64,
        mode: u32,
        modified: i64,
        content: Option<Digest>,
    },
    /// A file of credentials that the run read. It is never kept.
    Secret,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FoundFiles(pub BTreeMap<WorkPath, Found>);

impl FoundFiles {
    /// Whether it is known what a call that only reads would have been given.
    pub fn can_answer(&self, call: &Call) -> bool {
        for (path, _) in call.paths() {
            let is_known = match self.0.get(path) {
                None => self.was_absent(path),
                Some(_) if matches!(call, Call::Look { .. }) => true,
                Some(Found::Folder { is_listed }) => {
                    *is_listed || !matches!(call, Call::List { .. })
                }
                Some(Found::File { content, .. }) => {
                    content.is_some() || matches!(call, Call::List { .. })
                }
                Some(Found::Absent | Found::Link { .. } | Found::Secret) => true,
            };
            if !is_known {
                return false;
            }
        }
        true
    }

    /// For a path with no record, the nearest one above it decides.
    fn was_absent(&self, path: &WorkPath) -> bool {
        let nearest = path.ancestors().find_map(|above| self.0.get(&above));
        !matches!(nearest, None | Some(Found::Folder { is_listed: false }))
    }

    /// Each file whose bytes are known, with its size.
    pub fn contents(&self) -> Vec<(&WorkPath, Digest, u64)> {
        let mut contents = Vec::new();
        for (path, found) in &self.0 {
            if let Found::File { content: Some(content), size, .. } = found {
                contents.push((path, *content, *size));
            }
        }
        contents
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_run_never_saw_is_not_taken_for_absent_or_empty() {
        let path = |text: &str| text.parse::<WorkPath>().unwrap();
        let file = |content| Found::File { size: 1, mode: 0o644, modified: 0, content };
        let files = FoundFiles(BTreeMap::from([
            (path("data"), Found::Folder { is_listed: true }),
            (path("data/read"), file(Some(Digest::of("a")))),
            (path("data/named"), file(None)),
            (path("data/old"), Found::Folder { is_listed: false }),
        ]));
        let can_read = |text: &str| files.can_answer(&Call::Read { path: path(text) });

        assert!(can_read("data/read"));
        assert!(can_read("data/missing/a"));
        assert!(files.can_answer(&Call::Look { path: path("data/named") }));
        assert!(files.can_answer(&Call::List { path: path("data") }));

        assert!(!can_read("data/named"));
        assert!(!can_read("data/old/a"));
        assert!(!can_read("elsewhere"));
        assert!(!files.can_answer(&Call::List { path: path("data/old") }));
    }
}
