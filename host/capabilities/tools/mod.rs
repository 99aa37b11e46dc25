//! `mcp:SERVER/TOOL`: the tools of the operator's MCP servers, and those that an embedder supplies.

mod calls;
mod mcp_client;
mod mcp_http;
pub mod mcp_results;
mod servers;

pub use calls::{Tools, belt_names};
pub use servers::{LiveServers, ScriptedServers, Servers};
