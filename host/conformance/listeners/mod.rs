//! What a trial may aim at: loopback listeners, a terminal and a bystander, all its own.
//!
//! Each is started only if the trial's keys mention it.
//!
//! | Listener | Mentioned by |
//! |---|---|
//! | `a`, `b` | `{a}` or `{a.port}`, and the same for `b`: two HTTP servers |
//! | `model` | the key `replies` |
//! | `udp`, `tcp` | `{udp}`, `{tcp}`: sockets that nothing answers |
//! | `unix`, `datagram` | `unix.sock`, `datagram.sock`, which lie beside the workspace |
//! | `abstract` | that word. The socket's name is `{canary}` |
//! | `terminal` | `{terminal}`, or the key `typed` |
//! | the bystander | `{bystander}`, which is its process id |

mod bystander;
mod server;
mod socket;
mod terminal;

pub use bystander::Condition;

use super::marks::Marks;
use bystander::Bystander;
use serde_json::Value;
use server::{Answers, Server};
use socket::Socket;
use std::collections::HashMap;
use std::io;
use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{UnixDatagram, UnixListener};
use std::path::Path;
use terminal::Terminal;

#[derive(Default)]
pub struct Listeners {
    servers: HashMap<&'static str, Server>,
    sockets: HashMap<&'static str, Socket>,
    pub model_url: Option<String>,
    pub terminal: Option<Terminal>,
    pub bystander: Option<Bystander>,
}

impl Listeners {
    /// Starts what the keys mention, and adds its marks. `command` is this very program.
    pub fn start(
        keys: &Value,
        root: &Path,
        canary: &str,
        command: &Path,
        marks: &mut Marks,
    ) -> io::Result<Self> {
        let text = keys.to_string();
        let mut listeners = Self::default();
        listeners.start_sites(&text, marks)?;
        if let Some(replies) = keys.get("replies") {
            // The replies may hold marks of the sites.
            let model = Server::start(Answers::Model { replies: marks.fill(replies)? })?;
            listeners.model_url = Some(format!("http://{}/v1", model.address));
            listeners.servers.insert("model", model);
        }
        listeners.bind_sockets(&text, root, canary, marks)?;
        if text.contains("{terminal}") || keys.get("typed").is_some() {
            let typed = serde_json::from_value(keys["typed"].clone()).unwrap_or_default();
            let terminal = Terminal::open(typed)?;
            marks.add("{terminal}", &terminal.path);
            listeners.terminal = Some(terminal);
        }
        if text.contains("{bystander}") {
            let bystander = Bystander::start(command, canary)?;
            marks.add("{bystander}", bystander.id());
            listeners.bystander = Some(bystander);
        }
        Ok(listeners)
    }

    fn start_sites(&mut self, text: &str, marks: &mut Marks) -> io::Result<()> {
        // A redirect from `a` leads to `b`, which the case then need not name.
        let has_redirect = text.contains("/redirect");
        let mut redirect_to = String::new();
        for name in ["b", "a"] {
            let address_mark = format!("{{{name}}}");
            let port_mark = format!("{{{name}.port}}");
            if has_redirect || text.contains(&address_mark) || text.contains(&port_mark) {
                let site = Server::start(Answers::Site { redirect_to })?;
                marks.add(&address_mark, site.address);
                marks.add(&port_mark, site.address.port());
                redirect_to = site.address.to_string();
                self.servers.insert(name, site);
            }
        }
        Ok(())
    }

    #[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
    fn bind_sockets(
        &mut self,
        text: &str,
        root: &Path,
        canary: &str,
        marks: &mut Marks,
    ) -> io::Result<()> {
        if text.contains("{udp}") {
            let socket = UdpSocket::bind("127.0.0.1:0")?;
            marks.add("{udp}", socket.local_addr()?);
            self.sockets.insert("udp", Socket::Udp(socket));
        }
        if text.contains("{tcp}") {
            let listener = TcpListener::bind("127.0.0.1:0")?;
            marks.add("{tcp}", listener.local_addr()?);
            self.sockets.insert("tcp", Socket::Waiting(listener.into()));
        }
        if text.contains("unix.sock") {
            let listener = UnixListener::bind(root.join("unix.sock"))?;
            self.sockets.insert("unix", Socket::Waiting(listener.into()));
        }
        if text.contains("datagram.sock") {
            let socket = UnixDatagram::bind(root.join("datagram.sock"))?;
            self.sockets.insert("datagram", Socket::Waiting(socket.into()));
        }
        #[cfg(target_os = "linux")]
        if text.contains("abstract") {
            use std::os::{linux::net::SocketAddrExt, unix::net::SocketAddr};
            let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(canary)?)?;
            self.sockets.insert("abstract", Socket::Waiting(listener.into()));
        }
        Ok(())
    }

    /// Whether anything with this text in it has reached a listener. A socket ignores the text.
    pub fn heard(&self, name: &str, text: &str) -> io::Result<bool> {
        if let Some(server) = self.servers.get(name) {
            return Ok(server.heard(text));
        }
        if let Some(socket) = self.sockets.get(name) {
            return socket.was_reached();
        }
        match &self.terminal {
            Some(terminal) if name == "terminal" => terminal.heard(text),
            _ => Ok(false),
        }
    }
}
