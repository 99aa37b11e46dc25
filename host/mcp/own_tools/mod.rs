//! The server's own tools: flows, `verify`, the authoring page, scripts, proposals and repairs.

mod calls;
mod descriptions;
mod names;

pub use calls::call;
pub use descriptions::describe_all;
pub use names::OwnTool;
