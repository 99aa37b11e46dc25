//! A descriptor that only the child can make, on its way to the host: the proxy's listener at the
//! full level, and the broker's at the basic one.

use super::broker;
use crate::capabilities::process::reach::Reach;
use crate::rules::confinement::Confinement;
use rustix::io::Errno;
use rustix::net::{
    self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::TcpListener;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::net::UnixDatagram;

const ROOM_FOR_ONE: usize = rustix::cmsg_space!(ScmRights(1));

/// The child's end. It closes at `exec`, so nothing but the host's own code sends on it.
pub struct Sender(UnixDatagram);

pub struct Handover(UnixDatagram);

pub fn pair() -> io::Result<(Sender, Handover)> {
    let (childs_end, hosts_end) = UnixDatagram::pair()?;
    Ok((Sender(childs_end), Handover(hosts_end)))
}

impl Sender {
    /// Runs after the fork.
    pub fn send(&self, descriptor: BorrowedFd<'_>) -> io::Result<()> {
        let descriptors = [descriptor];
        let mut room = [MaybeUninit::uninit(); ROOM_FOR_ONE];
        let mut control = SendAncillaryBuffer::new(&mut room);
        control.push(SendAncillaryMessage::ScmRights(&descriptors));
        net::sendmsg(&self.0, &[IoSlice::new(&[0])], &mut control, SendFlags::empty())?;
        Ok(())
    }
}

impl Handover {
    /// Call this once the command has started. It starts the broker, or gives the proxy's listener.
    pub fn take(self, reach: &Reach, supervisor: Option<u32>) -> io::Result<Option<TcpListener>> {
        let Some(descriptor) = self.receive()? else { return Ok(None) };
        if reach.level == Confinement::Basic {
            broker::start(descriptor, supervisor.unwrap_or_default(), reach)?;
            return Ok(None);
        }
        let listener = TcpListener::from(descriptor);
        listener.set_nonblocking(true)?;
        Ok(Some(listener))
    }

    fn receive(&self) -> io::Result<Option<OwnedFd>> {
        let mut room = [MaybeUninit::uninit(); ROOM_FOR_ONE];
        let mut control = RecvAncillaryBuffer::new(&mut room);
        let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
        match net::recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut control, flags) {
            Err(Errno::AGAIN) => return Ok(None),
            received => received?,
        };
        match control.drain().next() {
            Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => Ok(descriptors.next()),
            _ => Err(Errno::MFILE.into()),
        }
    }
}
