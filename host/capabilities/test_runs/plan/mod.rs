//! The plan: a workspace's test suites.

mod find;
mod package_script;
mod python;
mod scripts;
mod settings;
mod suite;

pub use find::{find, may_mark_project};
pub use package_script::{TestScript, read_package};
pub use python::PYTHON_PROJECT_FILES;
pub use scripts::scripts_of;
pub use settings::ProjectSettings;
pub use suite::{Discovery, Runner, Suite};
