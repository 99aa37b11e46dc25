//! The subprocess's own side.

use super::frames;
#[cfg(not(target_os = "linux"))]
use super::memory_watch::MemoryWatch;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};
use std::io::{self, BufWriter, Read, Write};
use std::sync::mpsc;

/// The one argument that makes a program a subprocess.
pub const FLAG: &str = "--subharness-subprocess";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub struct Request {
    pub header: Header,
    pub data: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    version: String,
    pub name: String,
    /// As JSON.
    pub work: String,
    memory: u64,
}

impl Request {
    pub(super) fn new(name: &str, work: &impl Serialize, data: Vec<u8>, memory: u64) -> Self {
        let work = serde_json::to_string(work).expect("work is plain data");
        Self { header: Header { version: VERSION.into(), name: name.into(), work, memory }, data }
    }

    pub(super) fn write(&self, to: &mut impl Write) -> io::Result<()> {
        frames::write(to, &[&serde_json::to_vec(&self.header)?, &self.data])
    }

    fn read(from: &mut impl Read) -> io::Result<Self> {
        let header = serde_json::from_slice(&frames::read(from)?)?;
        Ok(Self { header, data: frames::read(from)? })
    }
}

/// Answers each request with two frames: an error, which is empty if there was none, and the result.
pub fn serve(perform: impl Fn(&Request) -> Result<Vec<u8>, String>) -> ! {
    let (sender, requests) = mpsc::channel();
    // This thread goes on reading while the work is done, so that a host which is killed takes the
    // work with it.
    std::thread::spawn(move || {
        while let Ok(request) = Request::read(&mut io::stdin().lock()) {
            let _ = sender.send(request);
        }
        std::process::exit(0);
    });

    // Running out of memory aborts, which is no reason for a core file.
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    let inherited = getrlimit(Resource::Data);
    let mut stdout = BufWriter::new(io::stdout().lock());
    for request in requests {
        #[cfg(not(target_os = "linux"))]
        let _watch = MemoryWatch::start(request.header.memory, || std::process::abort());
        let answer = prepare(&request.header, &inherited).and_then(|()| perform(&request));
        let _ = setrlimit(Resource::Data, inherited);
        let _ = match answer {
            Ok(result) => frames::write(&mut stdout, &[b"", &result]),
            Err(why) => frames::write(&mut stdout, &[format!("{why}\n").as_bytes(), b""]),
        };
    }
    std::process::exit(0)
}

fn prepare(header: &Header, inherited: &Rlimit) -> Result<(), String> {
    if header.version != VERSION {
        let wanted = &header.version;
        return Err(format!("the subprocess is of version {VERSION}, and the host of {wanted}"));
    }
    let most = header.memory.min(inherited.current.unwrap_or(u64::MAX));
    let limited = setrlimit(Resource::Data, Rlimit { current: Some(most), ..*inherited });
    // Only Linux holds a process to this limit, and other systems may refuse it.
    match limited {
        Err(why) if cfg!(target_os = "linux") => Err(format!("cannot limit memory: {why}")),
        _ => Ok(()),
    }
}
