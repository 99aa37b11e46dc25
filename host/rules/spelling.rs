//! The several spellings that one name or path has on a Mac, or in any folder that ignores case.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use unicode_normalization::UnicodeNormalization;

/// Where macOS mounts the volume that holds `/Users` and `/private`. No link leads there, so
/// resolving a path does not take this away.
const DATA_VOLUME: &str = "/System/Volumes/Data";
/// On macOS, each is a link at the root to a folder of that name in `/private`.
const IN_PRIVATE: [&str; 3] = ["tmp", "var", "etc"];

fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
}

/// A name as APFS compares it: with no letter case, and with its accents set apart.
pub(crate) fn caseless(name: &str) -> Cow<'_, str> {
    if is_plain(name) {
        return name.into();
    }
    let mut text = String::new();
    for character in name.nfd() {
        // Upper case would make it an `i`, which APFS does not.
        if character == 'ı' {
            text.push(character);
            continue;
        }
        // It takes all three steps to get from `ẞ`, through `ß` and `SS`, to `ss`.
        let upper = character.to_lowercase().flat_map(char::to_uppercase);
        text.extend(upper.flat_map(char::to_lowercase));
    }
    text.nfd().collect::<String>().into()
}

/// A name as the laxest file system would compare it, for the rules that keep a guest from one.
pub(crate) fn folded(name: &str) -> Cow<'_, str> {
    if is_plain(name) {
        return name.into();
    }
    let visible = name.replace(is_ignored_by_hfs, "").replace('ı', "i");
    caseless(&visible).into_owned().into()
}

fn is_ignored_by_hfs(character: char) -> bool {
    matches!(
        character,
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
    )
}

/// A resolved path, and then the others by which this system reaches the same place.
pub(crate) fn all_paths_to(resolved: &Path) -> Vec<PathBuf> {
    if cfg!(target_os = "macos") { paths_on_a_mac(resolved) } else { vec![resolved.to_owned()] }
}

fn paths_on_a_mac(resolved: &Path) -> Vec<PathBuf> {
    let mut paths = vec![resolved.to_owned()];
    let from_root = resolved.strip_prefix(DATA_VOLUME).or(resolved.strip_prefix("/"));
    let Ok(from_root) = from_root else { return paths };
    let mut others = vec![Path::new("/").join(from_root), Path::new(DATA_VOLUME).join(from_root)];
    if let Ok(rest) = from_root.strip_prefix("private")
        && IN_PRIVATE.iter().any(|folder| rest.starts_with(folder))
    {
        others.push(Path::new("/").join(rest));
    }
    paths.extend(others.into_iter().filter(|other| other != resolved));
    paths
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::machine_path::{Leads, MachineView};
    use crate::rules::path::{is_protected, is_secret};

    #[test]
    fn a_hidden_name_is_known_in_each_spelling_that_opens_it_on_a_mac() {
        let secrets =
            [".SSH", ".ßh", ".ẞh", ".ſsh", ".\u{212a}ube", ".e\u{200c}nv", "a.\u{212a}ey"];
        for name in secrets {
            assert!(is_secret(name), "{name}");
        }
        for name in [".GIT", ".gıt", ".g\u{feff}it", ".subharneẞ"] {
            assert!(is_protected(name), "{name}");
        }
        assert!(!is_secret(".śsh") && !is_protected(".gït"));
    }

    #[test]
    fn two_names_are_one_if_only_their_case_or_their_accents_form_differs() {
        assert_eq!(caseless("CAFÉ.txt"), caseless("cafe\u{301}.TXT"));
        assert_eq!(caseless("ΟΔΟΣ"), caseless("οδος"));
        assert_ne!(caseless("café"), caseless("cafe"));
        assert_ne!(caseless("sık"), caseless("sik"));
    }

    #[test]
    fn folding_a_name_again_changes_nothing() {
        for character in '\0'..='\u{1ffff}' {
            let name = character.to_string();
            assert_eq!(folded(&folded(&name)), folded(&name), "{character:?}");
        }
    }

    #[test]
    fn a_mac_has_a_folder_on_its_data_volume_and_outside_private_too() {
        let paths = |path: &str| paths_on_a_mac(Path::new(path));

        assert_eq!(paths("/Users/a"), ["/Users/a", "/System/Volumes/Data/Users/a"].map(Path::new));
        assert_eq!(paths("/System/Volumes/Data/Users/a")[1..], [Path::new("/Users/a")]);
        assert_eq!(paths("/private/var/folders/x")[2], Path::new("/var/folders/x"));
        assert_eq!(paths("/private/other").len(), 2);
    }

    #[test]
    fn a_path_through_tmp_into_a_macs_workspace_is_not_taken_for_scratch() {
        let roots = paths_on_a_mac(Path::new("/private/tmp/work"));
        let roots = roots.iter().map(|root| root.display().to_string()).collect();
        let view = MachineView::new(roots, Vec::new());

        assert_eq!(view.follow("tmp/work/a"), Leads::Inside("./a".into()));
        assert!(matches!(view.follow("tmp/other/a"), Leads::Temporary(_)));
    }
}
