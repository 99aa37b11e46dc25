//! `bash`: command lines and native scripts, which the kernel confines to the whitelist's paths.

mod aftermath;
mod calls;
mod launcher;
pub mod native;
mod scopes;
mod surroundings;

pub use calls::Shell;
pub use native::{NativeScript, ScriptEnding};
