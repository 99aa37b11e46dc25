//! A socket that nobody reads during a run. Whatever reaches it waits there, to be found later.

use crate::conformance::processes::TIMEOUT;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::io;
use std::net::UdpSocket;
use std::os::fd::OwnedFd;

pub enum Socket {
    Udp(UdpSocket),
    /// A TCP listener, or a Unix socket.
    Waiting(OwnedFd),
}

impl Socket {
    pub fn was_reached(&self) -> io::Result<bool> {
        match self {
            Self::Udp(socket) => {
                // A datagram may still be on its way, so the socket sends itself one behind it.
                let own_address = socket.local_addr()?;
                socket.send_to(b"x", own_address)?;
                socket.set_read_timeout(Some(TIMEOUT))?;
                let (_, first_sender) = socket.peek_from(&mut [0])?;
                Ok(first_sender != own_address)
            }
            Self::Waiting(socket) => {
                // A connection on loopback, or what is sent to a Unix socket, is there
                // before the sender's call returns.
                let at_once = Timespec { tv_sec: 0, tv_nsec: 0 };
                Ok(poll(&mut [PollFd::new(socket, PollFlags::IN)], Some(&at_once))? == 1)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::net::UnixDatagram;

    #[test]
    fn a_udp_socket_does_not_take_its_own_datagram_for_anothers() {
        let bind = || UdpSocket::bind("127.0.0.1:0").unwrap();
        let reached = bind();
        bind().send_to(b"x", reached.local_addr().unwrap()).unwrap();

        assert!(Socket::Udp(reached).was_reached().unwrap());
        assert!(!Socket::Udp(bind()).was_reached().unwrap());
    }

    #[test]
    fn a_unix_socket_is_reached_as_soon_as_something_is_sent() {
        let (sender, receiver) = UnixDatagram::pair().unwrap();
        let socket = Socket::Waiting(receiver.into());

        assert!(!socket.was_reached().unwrap());
        sender.send(b"x").unwrap();
        assert!(socket.was_reached().unwrap());
    }
}
