//! `bash`: command lines, which the kernel confines to the whitelist's paths.

mod calls;
mod launcher;
mod scopes;

pub use calls::Shell;
