//! The approval mode, and the people behind it.

use super::call::Call;
use super::card::Card;
use super::ceiling::Whitelist;
use super::entry::Entry;
use super::error::{Error, ErrorKind, Result};
use super::language::Language;
use async_trait::async_trait;
use serde_with::{DeserializeFromStr, SerializeDisplay};
use std::fmt;
use std::str::FromStr;

/// What happens to a consequential call that is inside the ceiling.
#[derive(Debug, Clone, Copy, PartialEq, Eq, SerializeDisplay, DeserializeFromStr)]
pub enum Mode {
    /// It is allowed.
    Always,
    /// A person is asked.
    Prompt,
    /// It is refused.
    Never,
}

impl Mode {
    pub(crate) fn default_for(whitelist: &Whitelist) -> Self {
        if whitelist.is_consequential() { Self::Prompt } else { Self::Never }
    }

    pub(crate) fn stricter(self, other: Self) -> Self {
        if self == Self::Never || other == Self::Never {
            Self::Never
        } else if self == Self::Prompt || other == Self::Prompt {
            Self::Prompt
        } else {
            Self::Always
        }
    }

    /// Whether a task in this mode can run with these prompts. The host checks this at spawn and
    /// at every attach; call it earlier to fail sooner.
    pub fn check(self, prompts: &dyn PromptHost) -> Result<()> {
        if self == Self::Prompt && !prompts.can_ask() {
            return Err(Error::new(
                ErrorKind::NobodyToAsk,
                "the approval mode is `prompt`, and there is nobody here to ask",
            )
            .with_help("run it at a terminal, or choose the mode `always` or `never`"));
        }
        Ok(())
    }
}

impl FromStr for Mode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match &*text.trim().to_lowercase() {
            "always" => Ok(Self::Always),
            "prompt" => Ok(Self::Prompt),
            "never" => Ok(Self::Never),
            _ => Err("the modes are always, prompt and never"),
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Always => "always",
            Self::Prompt => "prompt",
            Self::Never => "never",
        })
    }
}

/// Something that needs a person's yes.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Question<'a> {
    /// May this program run under this ceiling? [`Answer::Always`] stores the approval.
    Card(&'a Card),
    /// May this call happen? [`Answer::Always`] covers its [`Call::consequence`] for this task.
    Call(&'a Call),
    /// This call was under way when the task's executor died, and may have happened. Make it again?
    Repeat(&'a Call),
    /// This language's runtime is not there. Download its tools and build it now?
    SetUp(Language),
    /// A script needs these packages. Download them, and what they need, from the operator's index?
    Download(&'a [String]),
    /// May a script that is being adopted have this? [`Answer::Always`] gives it the folder.
    Reach(&'a Reach),
}

/// Something that a script with no manifest reached for.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Reach {
    /// What it tried. The text is a guest's.
    pub what: String,
    /// The entry that would allow that.
    pub entry: Entry,
    /// For a path, the same entry for the folder that holds it.
    pub folder: Option<Entry>,
}

/// A person's answer to a [`Question`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Answer {
    /// This once.
    Yes,
    /// Yes, and do not ask this again.
    Always,
    /// No. The run ends.
    No,
}

/// Reaches a person, for the length of one attach. `None` means that no answer came.
#[async_trait]
pub trait Approver: Send + Sync {
    /// Asks for consent.
    async fn approve(&self, question: Question<'_>) -> Option<Answer>;

    /// Passes on a program's own question. The answer grants nothing.
    async fn answer(
        &self,
        _program: &str,
        _question: &str,
        _default: Option<&str>,
    ) -> Option<String> {
        None
    }
}

/// Knows whether this process can ask anyone.
pub trait PromptHost: Send + Sync {
    /// Whether a person is there.
    fn can_ask(&self) -> bool;

    /// An approver for one card or one attach. Called only if [`PromptHost::can_ask`].
    fn approver(&self) -> Box<dyn Approver>;
}

/// The prompt host of an unattended process.
#[derive(Debug, Clone, Copy)]
pub struct Nobody;

impl PromptHost for Nobody {
    fn can_ask(&self) -> bool {
        false
    }

    fn approver(&self) -> Box<dyn Approver> {
        Box::new(Self)
    }
}

#[async_trait]
impl Approver for Nobody {
    async fn approve(&self, _: Question<'_>) -> Option<Answer> {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_is_stricter_than_prompt_and_prompt_than_always() {
        let by_strictness = [Mode::Always, Mode::Prompt, Mode::Never];
        for (i, a) in by_strictness.into_iter().enumerate() {
            for (j, b) in by_strictness.into_iter().enumerate() {
                assert_eq!(a.stricter(b), by_strictness[i.max(j)]);
            }
        }
    }

    #[test]
    fn only_prompt_needs_a_person() {
        assert_eq!(Mode::Prompt.check(&Nobody).unwrap_err().kind(), ErrorKind::NobodyToAsk);
        assert!(Mode::Always.check(&Nobody).is_ok());
        assert!(Mode::Never.check(&Nobody).is_ok());
    }
}
