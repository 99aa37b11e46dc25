//! Running a command line to its end.

use super::capture::{Captured, capture};
use super::command::{Command, Finished};
use super::process_tree::ProcessTree;
use super::reach::Reach;
use crate::gate::Permit;
use crate::rules::confinement::Confinement;
use crate::rules::limits::{Limit, Limits};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio_util::sync::CancellationToken;

/// A failure to start the shell does not give this status, so it shows that the command ran.
const PROBE_STATUS: i32 = 7;
const KEPT_OF_A_SCRIPTS_LOG: usize = 64 << 10;

/// Runs a command line. Everything that it started is ended when it ends, when this future is
/// dropped, or when the host dies. On macOS that is only its process group, and not if the host is killed.
pub async fn run(
    _: &Permit,
    reach: &Reach,
    command: Command,
    limits: &Limits,
) -> io::Result<Finished> {
    start_and_wait(reach, command, limits, async |_, _| {}).await
}

/// The same for a command whose reach has a proxy. `serve` is given the listener on the command's
/// own loopback, and what tells that the command has ended.
pub async fn run_with_proxy(
    _: &Permit,
    reach: &Reach,
    command: Command,
    limits: &Limits,
    serve: impl AsyncFnOnce(TcpListener, CancellationToken),
) -> io::Result<Finished> {
    start_and_wait(reach, command, limits, serve).await
}

/// The highest level, up to `most`, at which a child really starts here; and why not a higher one.
pub async fn probe(most: Confinement) -> (Confinement, Option<String>) {
    let mut why_not = None;
    if most < Confinement::Full {
        why_not = Some("your settings ask for no more".to_owned());
    }
    for level in [Confinement::Full, Confinement::Basic] {
        if level > most {
            continue;
        }
        match try_level(level).await {
            Ok(()) => return (level, why_not),
            Err(why) => why_not = Some(why),
        }
    }
    (Confinement::None, why_not)
}

/// The one command that runs with no permit. It is fixed, and reaches only the system's tools.
async fn try_level(level: Confinement) -> Result<(), String> {
    let command =
        Command { line: format!("exit {PROBE_STATUS}"), folder: "/".into(), ..Command::default() };
    let reach = Reach::system(level);
    match start_and_wait(&reach, command, &Limits::default(), async |_, _| {}).await {
        Ok(finished) if finished.status == PROBE_STATUS => Ok(()),
        Ok(finished) => Err(format!(
            "a child at the {level} level ended with {}: {}",
            finished.status,
            finished.stderr.trim()
        )),
        Err(error) => Err(format!("a child at the {level} level did not start: {error}")),
    }
}

async fn start_and_wait(
    reach: &Reach,
    command: Command,
    limits: &Limits,
    serve: impl AsyncFnOnce(TcpListener, CancellationToken),
) -> io::Result<Finished> {
    let shell = shell_for(&command, reach);
    let mut tree = ProcessTree::start(shell, reach, &command.folder, limits)?;
    let stdin = tree.child.stdin.take();
    let stdout = tree.child.stdout.take();
    let stderr = tree.child.stderr.take();

    let listener = tree.listener.take().map(TcpListener::from_std).transpose()?;

    let ended = CancellationToken::new();
    let wait = async {
        let _ends = ended.drop_guard_ref();
        tree.wait(command.timeout).await
    };
    let serve = async {
        if let Some(listener) = listener {
            serve(listener, ended.clone()).await;
        }
    };
    let (status, (), (), (stdout, stderr)) = tokio::join!(
        wait,
        serve,
        feed(stdin, command.stdin.as_deref()),
        capture_both(stdout, stderr, &command, limits),
    );
    let status = status?;
    let timed_out = status.is_none();
    let status = status.unwrap_or(ExitStatus::from_raw(libc::SIGKILL));
    let is_text = str::from_utf8(&stdout.bytes).is_ok();
    Ok(Finished {
        status: status.code().unwrap_or(128 + status.signal().unwrap_or(0)),
        stdout: String::from_utf8_lossy(&stdout.bytes).into_owned(),
        stderr: String::from_utf8_lossy(&stderr.bytes).into_owned(),
        cut: stdout.is_cut || stderr.is_cut,
        binary_stdout: if is_text { None } else { Some(stdout.bytes) },
        timed_out,
    })
}

async fn capture_both(
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    command: &Command,
    limits: &Limits,
) -> (Captured, Captured) {
    let Some(printed) = &command.printed else {
        let most = limits.size(Limit::Response) / 2;
        return tokio::join!(capture(stdout, most, |_| {}), capture(stderr, most, |_| {}));
    };
    // Output past its limit halts the run, which ends the command.
    let add_output = |bytes: &[u8]| _ = printed.add_output(bytes);
    tokio::join!(
        capture(stdout, limits.size(Limit::Output), add_output),
        capture(stderr, KEPT_OF_A_SCRIPTS_LOG, |bytes| printed.add_log(bytes)),
    )
}

/// The shell that will read the command line. It inherits none of the host's variables or streams.
fn shell_for(command: &Command, reach: &Reach) -> tokio::process::Command {
    let bash = ["/bin/bash", "/usr/bin/bash"].into_iter().find(|path| Path::new(path).exists());
    let stdin = if command.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
    let mut shell = tokio::process::Command::new(bash.unwrap_or("/bin/sh"));
    shell
        .arg("-c")
        .arg(&command.line)
        .args(&command.arguments)
        .env_clear()
        .envs(reach.variables.iter().chain(&command.variables).cloned())
        .current_dir(&command.folder)
        .stdin(stdin)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    shell
}

/// Writes a command's input, and closes the pipe.
async fn feed(pipe: Option<ChildStdin>, input: Option<&[u8]>) {
    if let Some(mut pipe) = pipe
        && let Some(input) = input
    {
        // A command need not read its input.
        let _ = pipe.write_all(input).await;
    }
}
