//! Confinement on Linux.
//!
//! ```text
//! host ── supervisor ── init (full level only) ── command
//! ```
//!
//! Both levels use Landlock rules and a seccomp filter. The full level adds namespaces, with a file
//! system that holds only what was granted. The supervisor stays outside the confinement. It ends
//! the whole tree when the command ends or the host's end of a pipe, the lifeline, closes, which a
//! killed host cannot forget to do.
//!
//! Nothing between `fork` and `exec` may allocate or take a lock, since another of the host's
//! threads may have held it at the fork. So the host prepares everything first: all of `mounts` and
//! `seccomp`, and the `prepare` functions. `broker` stays in the host too. The rest runs after the
//! fork, and only makes system calls.

mod broker;
mod file_rules;
mod handover;
mod launch;
mod mounts;
mod namespaces;
mod seccomp;
mod supervisor;
mod sys;

pub use launch::confine;
