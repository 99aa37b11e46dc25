//! WASI preview 1 modules, which become commands through the standard adapter.
//!
//! The adapter keeps its stack and its state in the module's memory. Many allocators, such as Go's,
//! TinyGo's and AssemblyScript's, take all the memory that they see for their heap, so no page that
//! a module can see is safe. The module is therefore moved up by three pages, which it cannot see:
//! each address that it uses or gives to WASI has that much added, and each size that it is told has
//! that much taken off. For a load or a store, this only changes a constant.
//!
//! Nothing here is relied on. A module that finds a way to the hidden pages harms only itself.

mod adapt;
mod layout;
mod shift;
mod wrappers;

pub use adapt::{adapt, cache_key};
