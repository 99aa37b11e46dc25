//! Plumbing over the operating system that every layer above `rules` shares.

pub mod disk;
pub mod lease;
pub mod random;
pub mod threads;
pub mod tls;
