//! `web` and `secret`: HTTP for guests, with secrets attached and scrubbed in the host.

mod body;
mod calls;
mod clients;
mod live;
mod overlap;
mod request;
mod scripted;

pub use body::Body;
pub use calls::Web;
pub use clients::Clients;
pub use live::LiveWeb;
pub use overlap::Overlap;
pub use request::{LARGEST_HEADERS, Request, Response, Transport, placeholder_for};
pub use scripted::{ScriptedWeb, WebReply};
