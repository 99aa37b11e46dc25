//! A shell has no hook for where a file is read from, so its private copies say it themselves. Every
//! line keeps its number.

use crate::rules::shell_script::{candidates, sourced_words};
use regex::Regex;
use std::sync::LazyLock;

static OWN_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\$\{?)BASH_SOURCE(?:\[0\]|([^\[\w]))").expect("a valid pattern")
});

/// The shell opens the script by a path from the private folder. From here on, the same path leads
/// into the workspace.
pub fn for_the_script(file: &str, source: &str, has_siblings: bool) -> String {
    let source = if has_siblings { redirected(file, source) } else { source.to_owned() };
    format!("cd -- \"$SUBHARNESS_WORKSPACE\" || exit; unset OLDPWD; {source}")
}

/// `shown` is the path that the sibling is to have for its own, already quoted.
pub fn for_a_sibling(number: usize, file: &str, source: &str, shown: &str) -> String {
    let name = format!("subharness_file_{number}");
    let source = redirected(file, source);
    format!("{name}={shown}; {}", OWN_PATH.replace_all(&source, format!("${{1}}{name}${{2}}")))
}

/// Has each path that it sources go through `start/own-file.sh`.
fn redirected(file: &str, source: &str) -> String {
    let mut text = source.to_owned();
    for word in sourced_words(source).into_iter().rev() {
        let path = &source[word.clone()];
        if !candidates(file, path).is_empty() {
            let own = format!("\"$(/bin/sh \"$SUBHARNESS_SCRIPT/start/own-file.sh\" {path})\"");
            text.replace_range(word, &own);
        }
    }
    text
}
