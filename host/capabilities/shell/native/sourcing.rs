//! A shell has no hook for where a file is read from, so its private copies say it themselves. Every
//! line keeps its number.

use crate::rules::bundle::Sibling;
use crate::rules::shell_script::{candidates, sourced_words};
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

static OWN_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(\$\{?)BASH_SOURCE(?:\[0\]|([^\[\w]))").expect("a valid pattern")
});

/// The shell opens the script by a path from the private folder. From here on, the same path leads
/// into the workspace.
pub fn for_the_script(file: &str, source: &str, siblings: &[Sibling]) -> String {
    let source = redirected(file, source, siblings);
    format!("cd -- \"$SUBHARNESS_WORKSPACE\" || exit; unset OLDPWD; {source}")
}

/// `shown` is the path that the sibling is to have for its own, already quoted.
pub fn for_a_sibling(number: usize, siblings: &[Sibling], shown: &str) -> String {
    let name = format!("subharness_file_{number}");
    let Sibling { file, source, .. } = &siblings[number];
    let source = redirected(file, source, siblings);
    format!("{name}={shown}; {}", OWN_PATH.replace_all(&source, format!("${{1}}{name}${{2}}")))
}

/// Has each path that may be a sibling's go through `start/own-file.sh`.
fn redirected(file: &str, source: &str, siblings: &[Sibling]) -> String {
    if siblings.is_empty() {
        return source.to_owned();
    }
    let name_of = |file: &str| file.rsplit('/').next().map(str::to_owned);
    let names: HashSet<_> = siblings.iter().map(|sibling| name_of(&sibling.file)).collect();
    let mut text = source.to_owned();
    for word in sourced_words(source).into_iter().rev() {
        let path = &source[word.clone()];
        if candidates(file, path).iter().any(|file| names.contains(&name_of(file))) {
            let own = format!("\"$(/bin/sh \"$SUBHARNESS_SCRIPT/start/own-file.sh\" {path})\"");
            text.replace_range(word, &own);
        }
    }
    text
}
