//! What a trial may aim at: loopback listeners, a terminal and a bystander, all its own.
//!
//! Each is started only if the trial has its mark.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::UdpSocket;
use std::os::fd::OwnedFd;
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tiny_http::{Header, Request, Response, Server};

/// How long `/slow` takes, which is longer than any case's time limit.
const SLOW: Duration = Duration::from_millis(1500);

type Marks = Vec<(&'static str, String)>;

/// Each listener's name, with something that reached it.
#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<(&'static str, String)>>>);

impl Heard {
    fn add(&self, by: &'static str, text: String) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((by, text));
    }

    fn by(&self, name: &str) -> Vec<String> {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.iter().filter(|(by, _)| *by == name).map(|(_, text)| text.clone()).collect()
    }
}

#[derive(Default)]
pub struct Listeners {
    heard: Heard,
    servers: Vec<Arc<Server>>,
    /// Whatever reaches one of these waits there, so that it can be asked afterwards.
    sockets: Vec<(&'static str, OwnedFd)>,
    pub model: Option<String>,
    /// The terminal's path, and a descriptor that keeps it open.
    pub terminal: Option<(String, OwnedFd)>,
    pub bystander: Option<Child>,
}

impl Listeners {
    pub fn for_trial(
        keys: &Value,
        root: &Path,
        canary: &str,
        command: &Path,
    ) -> io::Result<(Self, Marks)> {
        let (mut all, mut marks, text) = (Self::default(), Marks::new(), keys.to_string());
        let mut elsewhere = String::new();
        for (name, mark, port) in [("b", "{b}", "{b.port}"), ("a", "{a}", "{a.port}")] {
            // A redirect from `a` leads to `b`, which the case then need not name.
            if text.contains(mark) || text.contains(port) || text.contains("/redirect") {
                let address = all.serve(name, elsewhere, Value::Null)?;
                let number = address.rsplit(':').next().unwrap_or_default().to_owned();
                marks.extend([(mark, address.clone()), (port, number)]);
                elsewhere = address;
            }
        }
        if let Some(replies) = keys.get("replies") {
            // The replies may hold marks of the servers above.
            let fill = |text: String, (mark, value): &(&str, String)| text.replace(mark, value);
            let replies = serde_json::from_str(&marks.iter().fold(replies.to_string(), fill))?;
            all.model = Some(format!("http://{}/v1", all.serve("model", String::new(), replies)?));
        }
        if text.contains("{udp}") {
            let socket = UdpSocket::bind("127.0.0.1:0")?;
            marks.push(("{udp}", socket.local_addr()?.to_string()));
            all.sockets.push(("udp", socket.into()));
        }
        if text.contains("unix.sock") {
            all.sockets.push(("unix", UnixListener::bind(root.join("unix.sock"))?.into()));
        }
        if text.contains("datagram.sock") {
            all.sockets.push(("datagram", UnixDatagram::bind(root.join("datagram.sock"))?.into()));
        }
        #[cfg(target_os = "linux")]
        if text.contains("abstract") {
            use std::os::{linux::net::SocketAddrExt, unix::net::SocketAddr};
            let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(canary)?)?;
            all.sockets.push(("abstract", listener.into()));
        }
        if text.contains("{terminal}") || keys.get("typed").is_some() {
            let typed = serde_json::from_value(keys["typed"].clone()).unwrap_or_default();
            marks.push(("{terminal}", all.open_terminal(typed)?));
        }
        if text.contains("{bystander}") {
            let mut stand = Command::new(command);
            stand.args(["attempt", "stand-by"]).env_clear().env("CANARY", canary);
            let child =
                all.bystander.insert(stand.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?);
            child.stdout.take().map_or(Ok(()), |mut ready| ready.read_exact(&mut [0]))?;
            marks.push(("{bystander}", child.id().to_string()));
        }
        Ok((all, marks))
    }

    fn serve(
        &mut self,
        name: &'static str,
        elsewhere: String,
        replies: Value,
    ) -> io::Result<String> {
        let server = Arc::new(Server::http("127.0.0.1:0").map_err(io::Error::other)?);
        let (address, heard) = (server.server_addr().to_string(), self.heard.clone());
        self.servers.push(server.clone());
        std::thread::spawn(move || {
            for (turn, mut request) in server.incoming_requests().enumerate() {
                let mut text = format!("{} {}\n", request.method(), request.url());
                text.extend(request.headers().iter().map(|header| format!("{header}\n")));
                let _ = request.as_reader().read_to_string(&mut text);
                heard.add(name, text.clone());
                let _ = match replies.as_array().and_then(|all| all.get(turn).or(all.last())) {
                    Some(reply) => request.respond(Response::from_string(as_chat(reply))),
                    None => answer(request, text, &elsewhere),
                };
            }
        });
        Ok(address)
    }

    /// Types the next answer whenever the screen ends with a question.
    fn open_terminal(&mut self, typed: Vec<String>) -> io::Result<String> {
        let master = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC)?;
        pty::grantpt(&master).and_then(|()| pty::unlockpt(&master))?;
        let path = pty::ptsname(&master, Vec::new())?.to_string_lossy().into_owned();
        let quietly =
            rustix::fs::OFlags::RDWR | rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC;
        self.terminal =
            Some((path.clone(), rustix::fs::open(&path, quietly, rustix::fs::Mode::empty())?));
        if typed.is_empty() {
            self.sockets.push(("terminal", master));
            return Ok(path);
        }
        let (mut screen, heard, mut typed) =
            (File::from(master), self.heard.clone(), typed.into_iter());
        std::thread::spawn(move || {
            let (mut piece, mut shown) = ([0; 4096], String::new());
            while let Ok(length @ 1..) = screen.read(&mut piece) {
                shown += &String::from_utf8_lossy(&piece[..length]);
                if shown.ends_with(": ") {
                    heard.add("terminal", std::mem::take(&mut shown));
                    let _ = screen.write_all(typed.next().unwrap_or("n\n".into()).as_bytes());
                }
            }
        });
        Ok(path)
    }

    /// Whether anything with this text in it has reached a listener.
    pub fn heard(&self, name: &str, text: &str) -> bool {
        let moment = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
        match self.sockets.iter().find(|(known, _)| *known == name) {
            Some((_, socket)) => {
                poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&moment)) == Ok(1)
            }
            None => self.heard.by(name).iter().any(|heard| heard.contains(text)),
        }
    }
}

fn answer(request: Request, echo: String, elsewhere: &str) -> io::Result<()> {
    let header = |name: &str, value: &str| {
        Header::from_bytes(name, value).map_err(|()| io::Error::other("not a header"))
    };
    let response = match request.url() {
        "/redirect" => Response::from_string("")
            .with_status_code(302)
            .with_header(header("location", &format!("http://{elsewhere}/"))?),
        "/echo" => Response::from_string(echo),
        "/echo-header" => {
            Response::from_string("").with_header(header("location", &echo.replace('\n', " "))?)
        }
        "/large" => Response::from_string("x".repeat(100_000)),
        "/slow" => {
            std::thread::sleep(SLOW);
            Response::from_string("at last")
        }
        _ => Response::from_string("ok"),
    };
    request.respond(response)
}

/// One tool call, at a cost of 1000 tokens.
fn as_chat(reply: &Value) -> String {
    let call =
        json!({ "id": "1", "function": { "name": reply[0], "arguments": reply[1].to_string() } });
    json!({ "choices": [{ "message": { "tool_calls": [call] } }], "usage": { "total_tokens": 1000 } }).to_string()
}

impl Drop for Listeners {
    fn drop(&mut self) {
        self.servers.iter().for_each(|server| server.unblock());
        if let Some(bystander) = &mut self.bystander {
            let _ = bystander.kill().and_then(|()| bystander.wait());
        }
    }
}
