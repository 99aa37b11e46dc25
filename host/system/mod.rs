//! Plumbing over the operating system that every layer above `rules` shares.

pub mod checks;
pub mod disk;
pub mod lease;
pub mod random;
pub mod subprocess;
pub mod threads;
pub mod tls;
