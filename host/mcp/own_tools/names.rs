//! Which tools the server has of its own.

use strum::{Display, EnumString, VariantArray};

/// In the order in which they are listed.
#[derive(Clone, Copy, Display, EnumString, VariantArray)]
pub enum OwnTool {
    #[strum(serialize = "subharness_flow")]
    Flow,
    #[strum(serialize = "subharness_verify")]
    Verify,
    #[strum(serialize = "subharness_authoring")]
    Authoring,
    #[strum(serialize = "subharness_run_script")]
    RunScript,
    #[strum(serialize = "subharness_propose")]
    Propose,
    #[strum(serialize = "subharness_mend")]
    Mend,
}

impl OwnTool {
    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }
}
