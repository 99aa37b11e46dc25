//! Native processes, confined by the operating system.

#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod mounts;
mod reach;
mod toolchains;

pub use reach::{Purpose, Reach};
pub use toolchains::Toolchains;

use crate::rules::card::Confinement;
use crate::rules::limits::{Limit, Limits};
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
    pub cut: bool,
}

/// A command line, and where and with what it runs.
pub struct Command {
    pub line: String,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    pub stdin: Option<String>,
}

/// A private folder that outlives single commands: their `$HOME`, and where they build.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> io::Result<Self> {
        // A short name, since a Unix socket's path has room for about a hundred bytes.
        let temp = std::env::temp_dir().canonicalize()?;
        tempfile::Builder::new()
            .prefix("subharness-")
            .permissions(PermissionsExt::from_mode(0o700))
            .tempdir_in(temp)
            .map(Self)
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

/// The highest level, up to `most`, at which a child really starts here; and why not a higher one.
pub async fn probe(most: Confinement) -> (Confinement, Option<String>) {
    let mut why_not =
        (most < Confinement::Full).then(|| "your settings ask for no more".to_owned());
    for level in [Confinement::Full, Confinement::Basic].into_iter().filter(|level| *level <= most)
    {
        let command = Command {
            line: "exit 7".into(),
            folder: "/".into(),
            variables: Vec::new(),
            stdin: None,
        };
        why_not = Some(match run(&Reach::system(level), command, &Limits::default()).await {
            Ok(Finished { status: 7, .. }) => return (level, why_not),
            Ok(finished) => format!(
                "a child at the {level} level ended with {}: {}",
                finished.status,
                finished.stderr.trim()
            ),
            Err(error) => format!("a child at the {level} level did not start: {error}"),
        });
    }
    (Confinement::None, why_not)
}

/// Runs a command line. Everything that it started is ended when it ends, when this future is
/// dropped, or when the host dies.
pub async fn run(reach: &Reach, command: Command, limits: &Limits) -> io::Result<Finished> {
    let shell = ["/bin/bash", "/usr/bin/bash"]
        .into_iter()
        .find(|shell| Path::new(shell).exists())
        .unwrap_or("/bin/sh");
    let mut process = tokio::process::Command::new(shell);
    let stdin = if command.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
    process
        .arg("-c")
        .arg(&command.line)
        .env_clear()
        .envs(reach.variables.iter().chain(&command.variables).cloned());
    process.current_dir(&command.folder).stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());

    let mut tree = ProcessTree::start(process, reach, &command.folder, limits)?;
    let (stdin, stdout, stderr) =
        (tree.child.stdin.take(), tree.child.stdout.take(), tree.child.stderr.take());
    let feed = async {
        if let (Some(mut pipe), Some(text)) = (stdin, &command.stdin) {
            // A command need not read its input.
            let _ = pipe.write_all(text.as_bytes()).await;
        }
    };
    let most = limits.size(Limit::Response) / 2;
    let (status, (), (stdout, out_cut), (stderr, err_cut)) =
        tokio::join!(tree.wait(), feed, capture(stdout, most), capture(stderr, most));
    let status = status?;
    Ok(Finished {
        status: status.code().unwrap_or(128 + status.signal().unwrap_or(0)),
        stdout,
        stderr,
        cut: out_cut || err_cut,
    })
}

/// Reads a stream to its end, and keeps its first and last bytes.
async fn capture(stream: Option<impl AsyncRead + Unpin>, most: usize) -> (String, bool) {
    let (mut head, mut tail, mut cut, mut piece) =
        (Vec::new(), VecDeque::<u8>::new(), false, vec![0; 32 << 10]);
    let Some(mut stream) = stream else { return (String::new(), false) };
    while let Ok(length @ 1..) = stream.read(&mut piece).await {
        let (first, rest) = piece[..length].split_at(length.min(most / 2 - head.len()));
        head.extend_from_slice(first);
        tail.extend(rest);
        cut |= tail.drain(..tail.len().saturating_sub(most / 2)).len() > 0;
    }
    if cut {
        head.extend_from_slice("\n[… cut …]\n".as_bytes());
    }
    head.extend(tail);
    (String::from_utf8_lossy(&head).into_owned(), cut)
}

struct ProcessTree {
    child: tokio::process::Child,
    /// The supervisor ends the tree when this closes.
    #[cfg(target_os = "linux")]
    lifeline: Option<io::PipeWriter>,
    #[cfg(not(target_os = "linux"))]
    group: Option<rustix::process::Pid>,
}

impl ProcessTree {
    #[cfg(target_os = "linux")]
    fn start(
        mut process: tokio::process::Command,
        reach: &Reach,
        folder: &Path,
        limits: &Limits,
    ) -> io::Result<Self> {
        let lifeline = linux::confine(&mut process, reach, folder, limits)?;
        Ok(Self { child: process.spawn()?, lifeline: Some(lifeline) })
    }

    #[cfg(not(target_os = "linux"))]
    fn start(
        mut process: tokio::process::Command,
        reach: &Reach,
        _: &Path,
        _: &Limits,
    ) -> io::Result<Self> {
        if reach.level != Confinement::None {
            return Err(io::Error::other("confinement needs Linux"));
        }
        let child = process.process_group(0).spawn()?;
        Ok(Self {
            group: child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32)),
            child,
        })
    }

    async fn wait(&mut self) -> io::Result<std::process::ExitStatus> {
        let status = self.child.wait().await;
        self.end();
        status
    }

    fn end(&mut self) {
        #[cfg(target_os = "linux")]
        drop(self.lifeline.take());
        #[cfg(not(target_os = "linux"))]
        if let Some(group) = self.group.take() {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.end();
        // What comes next, an undo or a digest, must not race a dying process.
        let patience = Instant::now() + Duration::from_secs(1);
        while matches!(self.child.try_wait(), Ok(None)) && Instant::now() < patience {
            std::thread::sleep(Duration::from_micros(500));
        }
    }
}
