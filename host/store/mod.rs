//! What the host keeps in its home, and the registries that programs travel through.
//! `docs/reference/formats.md` gives each file.

pub mod approvals;
pub mod catalogue;
pub mod endpoint;
pub mod evidence;
pub mod home;
pub mod keys;
pub mod listing;
pub mod load;
pub mod locks;
pub mod origins;
pub mod programs;
pub mod registry;
pub mod script_files;
pub mod settings;
pub mod sharing;
pub mod statement;
pub mod surveys;
pub mod tasks;
pub mod tool_servers;
pub mod track_record;
pub mod versions;
pub mod web_proxies;
