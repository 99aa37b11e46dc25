//! Python's packages: resolved by the operator's installer, and then checked and unpacked here.

mod installer;
mod site;
mod unpack;

pub(super) use installer::{Installer, PIP, python};
pub(super) use site::install_for_project;
pub use site::{fetch, has_bytecode, keep_bytecode, resolve};
