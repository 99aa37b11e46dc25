//! When a run is refused for want of consent: showing the card, and the command that would work.

use super::console::eprint_line;
use super::progress;
use super::terminal::Terminal;
use subharness::{
    Entry, Error, ErrorKind, Host, Job, Mode, Outcome, Program, PromptHost, Whitelist, WorkPath,
    harmless_line,
};

/// Gives a refusal the help that fits it. Any other error is handed back as it is. `mode` is the
/// value of `--approve`.
pub async fn explain(
    host: &Host,
    refusal: Error,
    program: &Program,
    job: &Job,
    mode: Option<Mode>,
) -> Error {
    progress::clear();
    // A person at the terminal has been shown the card already.
    if refusal.kind() == ErrorKind::NotApproved
        && !Terminal.can_ask()
        && let Ok(card) = host.card(program, job).await
    {
        eprint_line(card.to_string().trim_end());
    }
    let would_ask = program.ceiling().whitelist.is_consequential()
        && mode.is_none_or(|mode| mode == Mode::Prompt);
    let remedy = match refusal.kind() {
        ErrorKind::NotApproved if would_ask && !Terminal.can_ask() => Remedy::CardAndChanges,
        ErrorKind::NotApproved => Remedy::Card,
        ErrorKind::NobodyToAsk => Remedy::Changes,
        _ => return refusal,
    };
    let command = remedy.added_to(&this_command());
    refusal.with_help(format!("{}:\n  {}", remedy.advice(), harmless_line(&command)))
}

/// For a command whose only need of consent is a download.
pub fn offer_download(refusal: Error) -> Error {
    if refusal.kind() != ErrorKind::NotApproved || Terminal.can_ask() {
        return refusal;
    }
    let command = Remedy::Card.added_to(&this_command());
    refusal.with_help(format!("agree to the download:\n  {}", harmless_line(&command)))
}

/// After a run whose whitelist came from its flags, shows the flags that its denials ask for.
pub fn offer_entries(outcome: &Outcome, had: &Whitelist, mode: Option<Mode>) {
    let mut entries: Vec<Entry> =
        outcome.denied.iter().filter_map(|one| one.entry.clone()).collect();
    // A credential goes to another host only if a person thinks of that.
    entries.retain(|entry| !matches!(entry, Entry::Secret(..)));
    // A shell has the whole workspace only while no path is named.
    let is_a_path = |entry: &Entry| matches!(entry, Entry::Read(_) | Entry::Write(_));
    if had.covers(&Entry::Shell)
        && !had.entries().iter().any(is_a_path)
        && entries.iter().any(is_a_path)
    {
        entries.insert(0, Entry::Write(WorkPath::ROOT));
    }
    let wanted = Whitelist::from(entries);
    if wanted.is_empty() {
        return;
    }
    let needs_a_mode = mode.is_none() && wanted.is_consequential() && !Terminal.can_ask();
    let command = this_command_allowing(wanted.entries(), needs_a_mode);
    eprint_line(&format!(
        "help: to allow what was denied, or else `subharness adopt` it:\n  {command}"
    ));
}

/// It is made harmless.
pub fn this_command_allowing(entries: &[Entry], with_changes: bool) -> String {
    let mut words = this_command();
    let separator = words.iter().position(|word| word == "--").unwrap_or(words.len());
    let flags = entries.iter().flat_map(|entry| ["--allow".to_owned(), entry.to_string()]);
    words.splice(separator..separator, flags);
    let command = if with_changes {
        Remedy::Changes.added_to(&words)
    } else {
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    };
    harmless_line(&command).into_owned()
}

fn this_command() -> Vec<String> {
    std::env::args_os().map(|word| word.to_string_lossy().into()).collect()
}

/// What the operator would have to approve for the run to go ahead.
#[derive(Clone, Copy)]
enum Remedy {
    Card,
    Changes,
    CardAndChanges,
}

impl Remedy {
    fn advice(self) -> &'static str {
        match self {
            Self::Card => "`subharness approve` stores a yes; or approve its card for one run",
            Self::Changes => "allow its changes, or with `never` refuse them",
            Self::CardAndChanges => {
                "`subharness approve` stores a yes; or approve its card and its changes for one run"
            }
        }
    }

    /// The command line with the flags that approve this. They go before any `--`, after which the
    /// words are the guest's.
    fn added_to(self, words: &[String]) -> String {
        let separator = words.iter().position(|word| word == "--").unwrap_or(words.len());
        let (own_words, guest_words) = words.split_at(separator);
        let mut command: Vec<&str> = own_words.iter().map(String::as_str).collect();
        match self {
            Self::Card => command.push("--yes"),
            Self::Changes => {
                remove_mode(&mut command);
                command.extend(["--approve", "always"]);
            }
            Self::CardAndChanges => {
                remove_mode(&mut command);
                command.extend(["--yes", "--approve", "always"]);
            }
        }
        command.extend(guest_words.iter().map(String::as_str));
        shlex::try_join(command).unwrap_or_default()
    }
}

/// `--approve` can be given only once.
fn remove_mode(words: &mut Vec<&str>) {
    if let Some(at) = words.iter().position(|word| *word == "--approve") {
        words.drain(at..words.len().min(at + 2));
    }
    words.retain(|word| !word.starts_with("--approve="));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn amended(command: &str, remedy: Remedy) -> String {
        remedy.added_to(&shlex::split(command).unwrap())
    }

    #[test]
    fn the_flags_go_before_the_guests_arguments_which_stay_as_they_are() {
        assert_eq!(
            amended("run 'a b' -- --approve x", Remedy::CardAndChanges),
            "run 'a b' --yes --approve always -- --approve x"
        );
    }

    #[test]
    fn a_mode_that_was_given_is_replaced_only_when_the_changes_need_approval() {
        assert_eq!(amended("run --approve prompt a", Remedy::Changes), "run a --approve always");
        assert_eq!(amended("run --approve=prompt a", Remedy::Changes), "run a --approve always");
        assert_eq!(amended("run a --approve never", Remedy::Card), "run a --approve never --yes");
    }
}
