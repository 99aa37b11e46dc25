//! The tests as a git commit has them.

use super::file_kinds::may_hold_tests;
use super::fingerprint::Fingerprint;
use super::read::LARGEST_READ;
use crate::rules::error::{Error, Result};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

const LINK_MODE: &str = "120000";

pub struct Commit<'a> {
    pub id: String,
    workspace: &'a Path,
    /// What the operator called it.
    reference: &'a str,
}

/// The commit that an id, branch or tag names.
pub fn resolve<'a>(workspace: &'a Path, reference: &'a str) -> Result<Commit<'a>> {
    let revision = format!("{reference}^{{commit}}");
    let arguments = ["rev-parse", "--verify", "--end-of-options", &revision];
    let id = git_output(workspace, reference, &arguments)?.trim().to_owned();
    Ok(Commit { id, workspace, reference })
}

impl Commit<'_> {
    /// The fingerprint of the workspace's folder in this commit.
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        let arguments = ["ls-tree", "-r", "-z", &self.id];
        let listing = git_output(self.workspace, self.reference, &arguments)?;
        fingerprint_blobs(self.workspace, &listing)
            .map_err(Error::io("read the commit in", self.workspace))
    }
}

/// Only plumbing commands are used. They run no hook or filter, so the repository's own settings
/// run no code.
fn git(workspace: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(workspace)
        .arg("--no-replace-objects")
        .args(["-c", "protocol.allow=never"])
        .args(["-c", "core.fsmonitor=false"])
        .env("GIT_NO_LAZY_FETCH", "1")
        .stdin(Stdio::null());
    git
}

fn git_output(workspace: &Path, reference: &str, arguments: &[&str]) -> Result<String> {
    let output =
        git(workspace).args(arguments).output().map_err(Error::io("run", Path::new("git")))?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let message = format!(
        "git cannot read the commit `{reference}` in {}: {}",
        workspace.display(),
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Err(Error::invalid(message).with_help(
        "name a commit, branch or tag that this clone has; a shallow clone may need to fetch it",
    ))
}

/// A file or link in a commit.
struct Blob<'a> {
    path: &'a str,
    id: &'a str,
    is_link: bool,
}

impl<'a> Blob<'a> {
    /// Reads an entry of `ls-tree`: the mode, type and id, then a tab and the path.
    fn parse(entry: &'a str) -> Option<Self> {
        let (about, path) = entry.split_once('\t')?;
        let words: Vec<&str> = about.split(' ').collect();
        let [mode, "blob", id] = words[..] else { return None };
        Some(Self { path, id, is_link: mode == LINK_MODE })
    }
}

fn fingerprint_blobs(workspace: &Path, listing: &str) -> io::Result<Fingerprint> {
    let mut cat_file = git(workspace)
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut requests = cat_file.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let mut answers = BufReader::new(cat_file.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);

    let mut fingerprint = Fingerprint::default();
    for blob in listing.split('\0').filter_map(Blob::parse) {
        if may_hold_tests(blob.path) {
            writeln!(requests, "{}", blob.id)?;
            read_answer(&mut answers, &blob, &mut fingerprint)?;
        }
    }
    // Git exits when its input closes.
    drop(requests);
    cat_file.wait()?;
    Ok(fingerprint)
}

/// Reads an answer of `cat-file`: a line that ends in the size, that many bytes, and a line break.
fn read_answer(
    answers: &mut impl BufRead,
    blob: &Blob<'_>,
    fingerprint: &mut Fingerprint,
) -> io::Result<()> {
    let mut header = String::new();
    answers.read_line(&mut header)?;
    let last_word = header.trim().rsplit(' ').next().unwrap_or_default();
    let Ok(size) = last_word.parse::<u64>() else {
        return Err(io::Error::other(format!("{} is missing", blob.path)));
    };

    let mut content = answers.by_ref().take(size);
    if blob.is_link || size > LARGEST_READ {
        let hash = blake3::Hasher::new().update_reader(content)?.finalize();
        fingerprint.add_whole(blob.path, hash.into());
    } else {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        fingerprint.add(blob.path, &bytes);
    }
    answers.read_exact(&mut [0])
}
