//! The interfaces that are proposed for WASI, and that other hosts' components already import. A
//! draft promises nothing of the next one, so each is known by its whole name.

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Proposal {
    Config,
    Logging,
    KeyValueStore(Revision),
    KeyValueAtomics(Revision),
    KeyValueBatch(Revision),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Revision {
    First,
    Second,
}

const PROVIDED: [(&str, Proposal); 11] = [
    ("wasi:config/store@0.2.0-draft", Proposal::Config),
    ("wasi:config/store@0.2.0-rc.1", Proposal::Config),
    ("wasi:config/runtime@0.2.0-draft", Proposal::Config),
    ("wasi:logging/logging@0.1.0-draft", Proposal::Logging),
    ("wasi:logging/logging", Proposal::Logging),
    ("wasi:keyvalue/store@0.2.0-draft", Proposal::KeyValueStore(Revision::First)),
    ("wasi:keyvalue/store@0.2.0-draft2", Proposal::KeyValueStore(Revision::Second)),
    ("wasi:keyvalue/atomics@0.2.0-draft", Proposal::KeyValueAtomics(Revision::First)),
    ("wasi:keyvalue/atomics@0.2.0-draft2", Proposal::KeyValueAtomics(Revision::Second)),
    ("wasi:keyvalue/batch@0.2.0-draft", Proposal::KeyValueBatch(Revision::First)),
    ("wasi:keyvalue/batch@0.2.0-draft2", Proposal::KeyValueBatch(Revision::Second)),
];

impl Proposal {
    pub fn of_import(import: &str) -> Option<Self> {
        PROVIDED.iter().find(|(name, _)| *name == import).map(|(_, proposal)| *proposal)
    }

    /// The versions in which the host has an interface, which is named without one.
    pub fn versions_of(interface: &str) -> Vec<&'static str> {
        let version = |name: &'static str| name.strip_prefix(interface)?.strip_prefix('@');
        PROVIDED.iter().filter_map(|(name, _)| version(name)).collect()
    }
}
