//! One reading of a script's own file, in its language.

use super::language::Language;
use super::script::Script;
use super::{javascript, python};

pub enum Survey {
    Python(python::Survey),
    JavaScript(javascript::Survey),
    /// It is always a main program.
    Shell,
}

impl Survey {
    pub fn of(script: &Script) -> Self {
        match script.language {
            Language::Python => Self::Python(python::Survey::of(script.file, script.source)),
            Language::Shell => Self::Shell,
            Language::JavaScript | Language::Rust => {
                Self::JavaScript(javascript::Survey::of(script.file, script.source))
            }
        }
    }

    /// Whether it has no function `run(input)`.
    pub fn lacks_entry(&self) -> bool {
        match self {
            Self::Python(survey) => survey.lacks_entry,
            Self::JavaScript(survey) => survey.lacks_entry,
            Self::Shell => true,
        }
    }

    pub fn starts_itself(&self) -> bool {
        match self {
            Self::Python(survey) => survey.starts_itself,
            Self::JavaScript(survey) => survey.starts_itself,
            Self::Shell => true,
        }
    }
}
