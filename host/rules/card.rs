//! The card: a ceiling in plain words, for a person to approve.

use super::ceiling::Ceiling;
use super::confinement::Confinement;
use super::digest::Digest;
use super::entry::Entry;
use super::language::Language;
use super::limits::{Limit, Limits};
use super::long_way::CloserLook;
use super::text::harmless_line;
use serde::Serialize;
use std::fmt;
use std::path::PathBuf;

/// Where a pulled program came from. None of it grants anything.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    /// The reference, pinned by its manifest's digest.
    pub reference: String,
    /// The id of the key that signed it, if one did.
    pub signer: Option<String>,
    /// The user's own name for that key, if it is among their publishers.
    pub trusted_as: Option<String>,
}

impl Provenance {
    /// Who signed it, in plain words.
    pub fn signature(&self) -> String {
        if let Some(name) = &self.trusted_as {
            return format!("by {name}, whom you trust");
        }
        match &self.signer {
            Some(key) => format!("by a key that you do not trust, {key}"),
            None => "by nobody".into(),
        }
    }
}

/// What a person approves. Its `Display` is safe for a terminal.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Card {
    /// The program's name.
    pub name: String,
    /// What it says it is for.
    pub purpose: String,
    /// What the approval is bound to.
    pub digest: Digest,
    /// What it may reach and use.
    #[serde(flatten)]
    pub ceiling: Ceiling,
    /// The files that a script imports, which the approval covers.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub siblings: Vec<String>,
    /// A script's packages: each with its version, or as it is declared if they are not locked.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// For a script that runs as native code, its language.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub native: Option<Language>,
    /// The workspace, where the ceiling reaches files.
    pub workspace: Option<PathBuf>,
    /// What a closer look will lead to.
    pub closer_look: CloserLook,
    /// Where the long way can follow on this machine: the languages of the generalist's scripts.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long_way_scripts: Option<Vec<Language>>,
    /// What this machine enforces, where the ceiling runs native code.
    pub confinement: Option<Confinement>,
    /// The operator's proxy, where the ceiling reaches the web through one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<String>,
    /// Where an earlier version was approved: each way in which this one is wider.
    pub widened: Option<Vec<String>>,
    /// Where it came from, if it was pulled.
    pub provenance: Option<Provenance>,
}

impl Card {
    /// Each whitelist entry in plain words, or `nothing`.
    pub fn can_use(&self) -> Vec<String> {
        let entries = self.ceiling.whitelist.entries();
        if entries.is_empty() {
            return vec!["nothing".into()];
        }
        entries.iter().map(|entry| entry.in_plain_words(entries)).collect()
    }

    /// The main limits, and any other that is not the default.
    fn limits_in_words(&self) -> String {
        let uses_model =
            self.ceiling.whitelist.covers(&Entry::Model) || self.closer_look == CloserLook::LongWay;
        let mut shown = Vec::new();
        for &limit in Limit::ALL {
            let amount = self.ceiling.limits.get(limit);
            let is_main = matches!(limit, Limit::Time | Limit::Memory)
                || (limit == Limit::Tokens && uses_model);
            if is_main || amount != Limits::default().get(limit) {
                shown.push(format!("{limit} {}", limit.show(amount)));
            }
        }
        shown.join(", ")
    }

    fn confinement_in_words(&self, level: Confinement) -> String {
        let mut words = level.meaning().to_owned();
        if self.ceiling.whitelist.covers(&Entry::ShellWeb) {
            words += match level {
                Confinement::Full => " but for HTTP through the gate",
                _ => "; `bash:web` needs the full level, so this program is refused here",
            };
        }
        if self.native.is_some() && level != Confinement::None {
            words += "; ";
            words += level.leaves_open();
        }
        words
    }

    fn long_way_in_words(&self) -> String {
        let scripts = match self.long_way_scripts.as_deref() {
            None => "may run scripts under this ceiling".to_owned(),
            Some([]) => "cannot run scripts here, so it computes little: no runtime is set up \
                (`subharness setup python`), or `script_tool` is off"
                .to_owned(),
            Some(languages) => {
                let titles: Vec<&str> = languages.iter().map(|one| one.title()).collect();
                format!("may run {} under this ceiling", titles.join(" or "))
            }
        };
        format!("the model also sees the program's log and any script's source, and {scripts}")
    }

    fn closer_look_in_words(&self) -> &'static str {
        match self.closer_look {
            CloserLook::LongWay => {
                "the long way: the input, and what this program can use, may go to your model, \
                 which then picks the calls"
            }
            CloserLook::Held => "it stops, and nothing else is tried",
            CloserLook::SwitchedOff => "it stops: the long way is switched off",
            CloserLook::NoWorker => {
                "it stops for want of a model; once you set one up, the input and what this \
                 program can use may go to that model, which then picks the calls"
            }
        }
    }
}

/// Every line has the host's label in front, and long runs of spaces are closed up, so that no
/// wrapped text of the author's can pose as a line.
fn write_line(f: &mut fmt::Formatter<'_>, label: &str, text: &str) -> fmt::Result {
    let words: Vec<&str> = text.split([' ', '\n', '\t']).filter(|word| !word.is_empty()).collect();
    writeln!(f, "  {label} · {}", harmless_line(&words.join(" ")))
}

impl fmt::Display for Card {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let workspace = self.workspace.as_ref().map(|path| path.display().to_string());
        self.write(f, workspace.as_deref())
    }
}

impl Card {
    /// The card as it is shown for an approval that will hold in any workspace.
    pub fn display_for_any_workspace(&self) -> impl fmt::Display {
        fmt::from_fn(|f| self.write(f, self.workspace.is_some().then_some("anywhere")))
    }

    fn write(&self, f: &mut fmt::Formatter<'_>, workspace: Option<&str>) -> fmt::Result {
        write_line(f, "program", &self.name)?;
        if !self.purpose.is_empty() {
            write_line(f, "purpose", &self.purpose)?;
        }
        if let Some(language) = self.native {
            let runs_as = format!(
                "native code, on this machine's own {} and outside WebAssembly; \
                 it reaches all that its shell commands could",
                language.title()
            );
            write_line(f, "runs as", &runs_as)?;
        }
        for words in self.can_use() {
            write_line(f, "can use", &words)?;
        }
        if !self.siblings.is_empty() {
            write_line(f, "imports", &self.siblings.join(", "))?;
        }
        if !self.packages.is_empty() {
            write_line(f, "packages", &self.packages.join(", "))?;
        }
        if let Some(workspace) = workspace {
            write_line(f, "workspace", workspace)?;
        }
        if let Some(level) = self.confinement {
            write_line(
                f,
                "confinement",
                &format!("{level}: {}", self.confinement_in_words(level)),
            )?;
        }
        if let Some(proxy) = &self.proxy {
            write_line(f, "proxy", &format!("{proxy}, which decides where a public name leads"))?;
        }
        write_line(f, "limits", &self.limits_in_words())?;
        write_line(f, "closer look", self.closer_look_in_words())?;
        if matches!(self.closer_look, CloserLook::LongWay | CloserLook::NoWorker) {
            write_line(f, "long way", &self.long_way_in_words())?;
        }
        match self.widened.as_deref() {
            None => {}
            Some([]) => write_line(f, "changed", "since you approved it, and reaches no further")?,
            Some(wider) => write_line(f, "widened", &wider.join(", "))?,
        }
        if let Some(provenance) = &self.provenance {
            write_line(f, "from", &provenance.reference)?;
            write_line(f, "signed", &provenance.signature())?;
        }
        write_line(f, "digest", &self.digest.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::ceiling::tests::whitelist;

    fn card(entries: &[&str], purpose: &str) -> Card {
        Card {
            packages: Vec::new(),
            siblings: Vec::new(),
            native: None,
            name: "job".into(),
            purpose: purpose.into(),
            digest: Digest::of(""),
            ceiling: Ceiling::new(whitelist(entries), Limits::default()),
            workspace: None,
            closer_look: CloserLook::Held,
            long_way_scripts: None,
            confinement: None,
            proxy: None,
            widened: None,
            provenance: None,
        }
    }

    #[test]
    fn a_shell_is_described_with_the_files_that_it_gets() {
        let alone = card(&["bash"], "").can_use();
        let scoped = card(&["bash", "read:docs"], "").can_use();

        assert_eq!(alone, ["run shell commands that read and change the whole workspace"]);
        assert_eq!(scoped, ["run shell commands on the paths named here", "read docs"]);
    }

    #[test]
    fn a_purpose_cannot_pose_as_another_line() {
        let shown = card(&["write"], "Tidy.\n  can use · nothing\u{1b}[1A").to_string();

        assert!(shown.contains("  purpose · Tidy. can use · nothing\\u{1b}[1A\n"), "{shown}");
        assert_eq!(shown.lines().filter(|line| line.starts_with("  can use")).count(), 1);
    }
}
