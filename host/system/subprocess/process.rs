//! One subprocess, as the host holds it.

use super::child::{FLAG, Request};
use super::frames;
use crate::rules::text::shorten;
use crate::system::threads::lock;
use rustix::process::{Pid, Signal, setpriority_pgrp};
use std::fmt;
use std::io::{self, BufReader, BufWriter, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::{Arc, Mutex, Weak};

/// Each thread's stack counts toward the memory limit.
const MOST_THREADS: usize = 16;
const LONGEST_LAST_WORDS: u64 = 2000;

#[derive(Debug)]
pub enum Failure {
    /// The work's own error.
    Said(String),
    OutOfMemory,
    /// The process did not start, or died.
    Broken(String),
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Said(why) | Self::Broken(why) => f.write_str(why),
            Self::OutOfMemory => f.write_str("it needs more memory than its limit"),
        }
    }
}

pub struct Process {
    child: Arc<Mutex<Child>>,
    stdin: BufWriter<ChildStdin>,
    stdout: BufReader<ChildStdout>,
    stderr: ChildStderr,
}

impl Process {
    pub fn start(program: &Path) -> Result<Self, Failure> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut command = Command::new(program);
        command.arg0("subharness").arg(FLAG);
        command.env("RAYON_NUM_THREADS", cores.min(MOST_THREADS).to_string());
        command.env("RUST_BACKTRACE", "0");
        // Ctrl-C is for the host, which then ends the run in good order.
        command.process_group(0);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(|why| {
            Failure::Broken(format!("cannot start the subprocess {}: {why}", program.display()))
        })?;
        Ok(Self {
            stdin: BufWriter::new(child.stdin.take().expect("it is piped")),
            stdout: BufReader::new(child.stdout.take().expect("it is piped")),
            stderr: child.stderr.take().expect("it is piped"),
            child: Arc::new(Mutex::new(child)),
        })
    }

    pub fn is_alive(&self) -> bool {
        matches!(lock(&self.child).try_wait(), Ok(None))
    }

    pub fn priority(&self) -> Priority {
        Priority(Arc::downgrade(&self.child))
    }

    pub fn kill_on_drop(&self) -> KillOnDrop {
        KillOnDrop(Some(self.child.clone()))
    }

    /// Blocks until the process answers or dies.
    pub fn exchange(&mut self, request: &Request) -> Result<Vec<u8>, Failure> {
        match self.send_and_receive(request) {
            Ok((error, result)) if error.is_empty() => Ok(result),
            Ok((error, _)) => Err(Failure::Said(String::from_utf8_lossy(&error).trim_end().into())),
            Err(_) => Err(self.cause_of_death()),
        }
    }

    fn send_and_receive(&mut self, request: &Request) -> io::Result<(Vec<u8>, Vec<u8>)> {
        request.write(&mut self.stdin)?;
        Ok((frames::read(&mut self.stdout)?, frames::read(&mut self.stdout)?))
    }

    fn cause_of_death(&mut self) -> Failure {
        let mut said = Vec::new();
        let _ = (&mut self.stderr).take(LONGEST_LAST_WORDS).read_to_end(&mut said);
        let said = String::from_utf8_lossy(&said);
        let mut child = lock(&self.child);
        let _ = child.kill();
        match child.wait() {
            // That is how Rust ends a program whose allocation fails.
            Ok(status) if status.signal() == Some(Signal::ABORT.as_raw()) => Failure::OutOfMemory,
            Ok(status) => Failure::Broken(format!(
                "the subprocess ended with {status}: {}",
                shorten(said.trim(), 500)
            )),
            Err(why) => Failure::Broken(format!("the subprocess was lost: {why}")),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let mut child = lock(&self.child);
        let _ = child.kill();
        let _ = child.wait();
    }
}

/// It does not keep its process alive.
pub struct Priority(Weak<Mutex<Child>>);

impl Priority {
    pub fn is_of(&self, process: &Process) -> bool {
        std::ptr::eq(self.0.as_ptr(), &*process.child)
    }

    pub fn has_ended(&self) -> bool {
        self.0.strong_count() == 0
    }

    pub fn lower(&self, niceness: i32) {
        let Some(child) = self.0.upgrade() else { return };
        // Whoever holds the lock is ending it. After that, its number could be another's.
        if let Ok(mut child) = child.try_lock()
            && matches!(child.try_wait(), Ok(None))
        {
            let _ = setpriority_pgrp(Some(Pid::from_child(&child)), niceness);
        }
    }
}

/// The thread that is in [`Process::exchange`] then sees the pipe close, and waits for the process.
pub struct KillOnDrop(Option<Arc<Mutex<Child>>>);

impl KillOnDrop {
    pub fn disarm(mut self) {
        self.0 = None;
    }
}

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        if let Some(child) = &self.0 {
            let _ = lock(child).kill();
        }
    }
}
