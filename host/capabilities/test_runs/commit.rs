//! The tests as a git commit has them.

use super::guarded::{Guarded, may_be_guarded};
use crate::rules::error::{Error, Result};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};

const LARGEST_READ: u64 = 16 << 20;

/// These plumbing commands run no hook or filter, so the repository's own settings run no code.
fn git(workspace: &Path) -> Command {
    let mut git = Command::new("git");
    git.current_dir(workspace).args([
        "--no-replace-objects",
        "-c",
        "protocol.allow=never",
        "-c",
        "core.fsmonitor=false",
    ]);
    git.env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::null());
    git
}

/// The commit's id, and what it guards in this folder.
pub fn guarded_at(workspace: &Path, reference: &str) -> Result<(String, Guarded)> {
    let output = |arguments: &[&str]| {
        let output =
            git(workspace).args(arguments).output().map_err(Error::io("run", Path::new("git")))?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let why = String::from_utf8_lossy(&output.stderr);
        Err(Error::invalid(format!("git cannot read the commit `{reference}` in {}: {}", workspace.display(), why.trim()))
            .with_help("name a commit, branch or tag that this clone has; a shallow clone may need to fetch it"))
    };
    let id =
        output(&["rev-parse", "--verify", "--end-of-options", &format!("{reference}^{{commit}}")])?;
    let id = String::from_utf8_lossy(&id).trim().to_owned();
    let listing = output(&["ls-tree", "-r", "-z", &id])?;
    let guarded = read_blobs(workspace, &String::from_utf8_lossy(&listing))
        .map_err(Error::io("read the commit in", workspace))?;
    Ok((id, guarded))
}

fn read_blobs(workspace: &Path, listing: &str) -> io::Result<Guarded> {
    let mut reader = git(workspace)
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (Some(mut ask), Some(answers)) = (reader.stdin.take(), reader.stdout.take()) else {
        return Err(io::ErrorKind::BrokenPipe.into());
    };
    let (mut answers, mut guarded) = (BufReader::new(answers), Guarded::default());
    for (about, path) in listing
        .split('\0')
        .filter_map(|line| line.split_once('\t'))
        .filter(|(_, path)| may_be_guarded(path))
    {
        let [mode, "blob", blob] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
        writeln!(ask, "{blob}")?;
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let size: u64 = header
            .trim()
            .rsplit(' ')
            .next()
            .and_then(|size| size.parse().ok())
            .ok_or_else(|| io::Error::other(format!("{path} is missing")))?;
        let mut content = (&mut answers).take(size);
        if mode == "120000" || size > LARGEST_READ {
            guarded
                .add_whole(path, blake3::Hasher::new().update_reader(content)?.finalize().into());
        } else {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes)?;
            guarded.add(path, &bytes);
        }
        answers.read_exact(&mut [0])?;
    }
    drop(ask);
    reader.wait()?;
    Ok(guarded)
}
