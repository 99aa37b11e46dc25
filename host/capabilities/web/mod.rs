//! `web` and `secret`: HTTP for guests, with secrets attached and scrubbed in the host.

mod body;
mod calls;
mod clients;
mod live;
mod overlap;
mod parts;
mod proxy;
pub mod ranges;
mod redirects;
mod relay;
pub mod request;
mod response;
mod scripted;

pub use body::Body;
pub use calls::Web;
pub use clients::Clients;
pub use live::LiveWeb;
pub use overlap::{Overlap, Progress};
pub use proxy::Proxy;
pub use request::{LARGEST_HEADERS, Request, Transport, placeholder_for};
pub use response::Response;
pub use scripted::{ScriptedWeb, WebReply};
