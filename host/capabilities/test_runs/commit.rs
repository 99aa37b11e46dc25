//! The files and tests that a git commit has.

use super::cache::Cache;
use super::file_kinds::{installed_folder, may_hold_tests};
use super::fingerprint::Fingerprint;
use super::read::{LARGEST_READ, read_bytes};
use super::snapshot::{FileKind, FileState, Listing, NEVER_LISTED};
use crate::capabilities::files::drafts::Overlay;
use crate::capabilities::files::workspace::name_as_text;
use crate::rules::error::{Error, Result};
use bstr::ByteSlice;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

const DEEPEST_SUBMODULE: usize = 8;
/// Git holds this in place of a large file.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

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
    let id = git_output(workspace, reference, &arguments)?.trim().to_str_lossy().into_owned();
    Ok(Commit { id, workspace, reference })
}

/// Gathers what a commit has, and keeps each content that the workspace does not have.
pub struct CommitReader<'a> {
    /// The workspace as it is.
    pub files: &'a Overlay,
    pub now: &'a Listing,
    pub cache: &'a Cache,
    pub listing: Listing,
    pub fingerprint: Fingerprint,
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

fn git_output(workspace: &Path, reference: &str, arguments: &[&str]) -> Result<Vec<u8>> {
    let output =
        git(workspace).args(arguments).output().map_err(Error::io("run", Path::new("git")))?;
    if output.status.success() {
        return Ok(output.stdout);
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

impl CommitReader<'_> {
    /// Reads the workspace's folder in a commit.
    pub fn read(&mut self, commit: &Commit<'_>) -> Result<()> {
        self.read_repository(commit, "", 0)
    }

    /// `folder` is the repository's from the workspace, with a `/` after it unless it is empty.
    fn read_repository(&mut self, commit: &Commit<'_>, folder: &str, depth: usize) -> Result<()> {
        let unreadable = || Error::io("read the commit in", commit.workspace);
        let repository = commit.workspace.join(folder);
        let entries =
            git_output(&repository, commit.reference, &["ls-tree", "-r", "-z", &commit.id])?;
        let mut blobs = Blobs::open(&repository).map_err(unreadable())?;
        // An entry is a mode, a type and an id, then a tab and the path.
        for entry in name_as_text(&entries).split('\0') {
            let Some((about, path)) = entry.split_once('\t') else { continue };
            let words: Vec<&str> = about.split(' ').collect();
            let [mode, _, id] = words[..] else { continue };
            let path = format!("{folder}{path}");
            let is_passed_over =
                |name| NEVER_LISTED.contains(&name) || matches!(name, "" | "." | "..");
            if installed_folder(&path).is_some() || path.split('/').any(is_passed_over) {
                continue;
            }
            let kind = match mode {
                "160000" => {
                    let is_checked_out = commit.workspace.join(&path).join(".git").exists();
                    if is_checked_out && depth < DEEPEST_SUBMODULE {
                        let inner = Commit { id: id.to_owned(), ..*commit };
                        self.read_repository(&inner, &format!("{path}/"), depth + 1)?;
                    }
                    continue;
                }
                "120000" => FileKind::Link,
                "100755" => FileKind::Executable,
                _ => FileKind::Plain,
            };
            let (hash, bytes) = blobs.read(id).map_err(unreadable())?;
            self.add(path, kind, hash, bytes)?;
        }
        blobs.close().map_err(unreadable())
    }

    fn add(
        &mut self,
        path: String,
        kind: FileKind,
        hash: blake3::Hash,
        bytes: Option<Vec<u8>>,
    ) -> Result<()> {
        let mut state = Some(FileState { kind, hash: hash.to_hex().to_string() });
        let mut bytes = bytes;
        if self.now.get(&path) != state.as_ref()
            && let Some(committed) = &bytes
        {
            match read_bytes(self.files, Path::new(&path)) {
                Some(real) if kind != FileKind::Link && is_checkout_of(committed, &real) => {
                    state = self.now.get(&path).cloned();
                    bytes = Some(real);
                }
                _ => _ = self.cache.keep(committed)?,
            }
        }
        if may_hold_tests(&path) {
            match &bytes {
                Some(bytes) if kind != FileKind::Link => self.fingerprint.add(&path, bytes),
                _ => self.fingerprint.add_whole(&path, hash.into()),
            }
        }
        if let Some(state) = state {
            self.listing.insert(path, state);
        }
        Ok(())
    }
}

/// Git may convert line endings, and fetch a large file.
fn is_checkout_of(committed: &[u8], real: &[u8]) -> bool {
    committed.starts_with(LFS_POINTER)
        || committed.replace("\r\n", "\n") == real.replace("\r\n", "\n")
}

/// A running `git cat-file`.
struct Blobs {
    git: Child,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
}

impl Blobs {
    fn open(repository: &Path) -> io::Result<Self> {
        let mut git = git(repository)
            .args(["cat-file", "--batch"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let requests = git.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        let answers = BufReader::new(git.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?);
        Ok(Self { git, requests, answers })
    }

    /// A blob's hash, and its bytes unless it is huge.
    fn read(&mut self, id: &str) -> io::Result<(blake3::Hash, Option<Vec<u8>>)> {
        self.requests.write_all(format!("{id}\n").as_bytes())?;
        // An answer is a line that ends in the size, that many bytes, and a line break.
        let mut header = String::new();
        self.answers.read_line(&mut header)?;
        let last_word = header.trim().rsplit(' ').next().unwrap_or_default();
        let Ok(size) = last_word.parse::<u64>() else {
            return Err(io::Error::other(format!("the file {id} is missing")));
        };

        let mut content = self.answers.by_ref().take(size);
        let blob = if size > LARGEST_READ {
            (blake3::Hasher::new().update_reader(content)?.finalize(), None)
        } else {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes)?;
            (blake3::hash(&bytes), Some(bytes))
        };
        self.answers.read_exact(&mut [0])?;
        Ok(blob)
    }

    fn close(mut self) -> io::Result<()> {
        // Git exits when its input closes.
        drop(self.requests);
        self.git.wait().map(drop)
    }
}
