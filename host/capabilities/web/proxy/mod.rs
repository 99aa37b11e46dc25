//! `bash:web`: the proxy that is all the network that a command has.
//!
//! ```text
//! command ── its own loopback ── connection ── exchange ── Web::send ── gate ── the server
//! ```
//!
//! No byte is forwarded as it came. A tunnel ends here, under a certificate of the run's own
//! authority, and each request is read whole and then made anew, as a guest's would be.

mod authority;
mod connection;
mod exchange;
mod serve;
mod variables;

pub use serve::Proxy;
