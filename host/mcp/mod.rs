//! The MCP server: approved programs as tools, over stdio. No tool approves or widens anything.
//!
//! `server` answers each request. A call names a program of the `catalogue` or one of the
//! `own_tools`, runs as a `conversation` with the client, and ends as one of the `results`.

mod annotations;
mod arguments;
mod catalogue;
mod conversation;
mod conversations;
mod elicitation;
mod lines;
mod options;
mod own_tools;
mod progress;
mod results;
mod schemas;
mod server;
mod stdio;
mod threads;
mod transport;

pub use options::ServerOptions;
pub use stdio::serve;
