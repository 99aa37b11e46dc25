//! The files that a runner wrote for the host.

use crate::capabilities::files::workspace::Tree;
use crate::rules::json;
use crate::rules::path::WorkPath;
use rustix::io::Errno;
use serde_json::Value;
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

const MOST_FILES: usize = 100_000;
const LARGEST_TOTAL: u64 = 128 << 20;

/// The text of each, by its name.
pub struct ReportFiles(pub BTreeMap<String, String>);

impl ReportFiles {
    /// The tests could write here too, so no link is followed and the total is bounded.
    pub fn read(folder: &Path) -> io::Result<Self> {
        let tree = Tree::open_root(folder)?;
        let mut names = Vec::new();
        tree.list(&WorkPath::ROOT, |name, _, _| {
            names.push(name.to_owned());
            if names.len() > MOST_FILES { Err(Errno::MFILE) } else { Ok(()) }
        })?;
        names.sort();

        let mut files = BTreeMap::new();
        let mut room = LARGEST_TOTAL;
        for name in names {
            let (file, metadata) = tree.open_to_read(&WorkPath::ROOT.child(&name))?;
            if metadata.size > room {
                return Err(io::Error::other("it is larger than the limit of 128MiB"));
            }
            room -= metadata.size;
            let mut bytes = Vec::new();
            file.take(metadata.size).read_to_end(&mut bytes)?;
            files.insert(name, String::from_utf8_lossy(&bytes).into_owned());
        }
        Ok(Self(files))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// A missing file counts as empty.
    pub fn text(&self, name: &str) -> &str {
        self.get(name).unwrap_or_default()
    }

    /// What comes before this suffix, in each name that ends in it.
    pub fn stems<'a>(&'a self, suffix: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.keys().filter_map(move |name| name.strip_suffix(suffix))
    }
}

/// Each line that is JSON.
pub fn json_lines(text: &str) -> impl Iterator<Item = Value> + use<'_> {
    text.lines().filter_map(|line| json::parse("the report", line).ok())
}

/// A field of a JSON object, which counts as empty unless it is a string.
pub fn text_at<'a>(object: &'a Value, key: &str) -> &'a str {
    object[key].as_str().unwrap_or_default()
}

/// A field of a JSON object, which counts as empty unless it is an array.
pub fn items_at<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    object[key].as_array().map(Vec::as_slice).unwrap_or_default()
}
