//! A script's packages: resolved by an installer, and then checked and unpacked here.

mod folder;
mod installer;
pub mod npm;
pub mod unpack;
mod wheels;

pub use folder::{fetch, is_compiled, keep_compiled, resolve};
pub(super) use installer::{Installer, PIP, python};
pub(super) use wheels::install_for_project;
