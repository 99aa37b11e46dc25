//! The hints that a client is given about a program.

use rmcp::model::ToolAnnotations;
use subharness::{Entry, Mode, Whitelist};

/// The hints follow from the ceiling and the mode, which the host enforces, and not from anything
/// that the author says.
pub fn for_whitelist(whitelist: &Whitelist, mode: Option<Mode>) -> ToolAnnotations {
    let only_reads = !whitelist.is_consequential() || mode == Some(Mode::Never);
    ToolAnnotations::new()
        .read_only(only_reads)
        .destructive(!only_reads)
        .idempotent(only_reads)
        .open_world(whitelist.entries().iter().any(reaches_outside))
}

fn reaches_outside(entry: &Entry) -> bool {
    // A shell reaches the long way, and so the model.
    let is_shell = matches!(entry, Entry::Shell | Entry::ShellWeb | Entry::ShellGit);
    is_shell || matches!(entry, Entry::Web(_) | Entry::Model | Entry::Mcp(..))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hints(entry: &str, mode: Option<Mode>) -> ToolAnnotations {
        for_whitelist(&vec![entry.parse::<Entry>().unwrap()].into(), mode)
    }

    #[test]
    fn a_program_is_read_only_if_it_cannot_change_anything_or_its_changes_are_refused() {
        assert_eq!(hints("read", None).read_only_hint, Some(true));
        assert_eq!(hints("write", Some(Mode::Never)).read_only_hint, Some(true));
        assert_eq!(hints("write", None).read_only_hint, Some(false));
        assert_eq!(hints("write", None).destructive_hint, Some(true));
    }

    #[test]
    fn the_web_the_model_and_a_shell_are_the_open_world() {
        for entry in ["web", "model", "bash", "bash:web"] {
            assert_eq!(hints(entry, None).open_world_hint, Some(true), "{entry}");
        }
        assert_eq!(hints("write", None).open_world_hint, Some(false));
    }
}
