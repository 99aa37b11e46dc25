//! Putting a candidate's code in the place of a saved script's, with all else as it was.

use super::bundle::Bundle;
use super::program::Program;
use super::script::{MANIFEST_LABEL, Script};
use super::text::some_of;
use serde_json::json;
use std::path::Path;

/// Why a candidate cannot stand in for the script. `detail` may hold the candidate's own words.
pub struct Misfit {
    pub reason: &'static str,
    pub detail: String,
}

fn misfit<T>(reason: &'static str, detail: impl ToString) -> Result<T, Misfit> {
    Err(Misfit { reason, detail: detail.to_string() })
}

/// The next version of `saved`. Whatever the candidate leaves out, it gets from that: the manifest,
/// the packages with their lock, and the files that it imports.
pub fn in_place_of(saved: &Program, candidate: &Program) -> Result<Program, Misfit> {
    let Some((old, new)) = saved.script().zip(candidate.script()) else {
        return misfit("it is not a script", "");
    };
    check_manifest(saved, candidate)?;
    if candidate.is_native() {
        return misfit("it changes the manifest", "it runs as native code");
    }
    let is_same_language = old.language == new.language;
    let declared = saved.packages();
    let mut added = candidate.packages();
    added.retain(|package| !declared.contains(package));
    if !added.is_empty() || (!is_same_language && !declared.is_empty()) {
        return misfit("it changes the packages", some_of(added));
    }

    let mut bundle = saved.outline().bundle.clone();
    if !is_same_language {
        bundle.siblings.clear();
    }
    take_siblings(&mut bundle, saved, candidate)?;
    let source = if is_same_language { with_blocks_of(&old, &new) } else { new.source.to_owned() };
    let ending = Path::new(new.file).extension().unwrap_or_default();
    let file = Path::new(old.file).with_extension(ending).to_string_lossy().into_owned();
    let script = Script { language: new.language, file: &file, source: &source };
    saved.with_script(&script, &bundle).or_else(|why| misfit("it cannot be run", why))
}

fn check_manifest(saved: &Program, candidate: &Program) -> Result<(), Misfit> {
    let before = json!(saved.manifest());
    let after = json!(candidate.manifest());
    if !candidate.has_manifest() || before == after {
        return Ok(());
    }
    let mut keys = Vec::new();
    for manifest in [&before, &after] {
        for (key, _) in manifest.as_object().into_iter().flatten() {
            if before[key] != after[key] && !keys.contains(key) {
                keys.push(key.clone());
            }
        }
    }
    if keys == ["packages"] {
        return misfit("it changes the packages", "in its manifest");
    }
    misfit("it changes the manifest", some_of(keys))
}

fn take_siblings(bundle: &mut Bundle, saved: &Program, candidate: &Program) -> Result<(), Misfit> {
    let agreed = saved.siblings_needing_consent();
    for file in candidate.siblings_needing_consent() {
        if !agreed.contains(&file) {
            return misfit("it imports a file that would need your consent", file);
        }
    }
    for sibling in candidate.siblings() {
        match bundle.siblings.iter_mut().find(|own| own.module == sibling.module) {
            Some(own) => *own = sibling.clone(),
            None => bundle.siblings.push(sibling.clone()),
        }
    }
    Ok(())
}

/// The new text, with any comment block that only the old one has, so that it can be saved again.
fn with_blocks_of(old: &Script<'_>, new: &Script<'_>) -> String {
    let mut blocks = String::new();
    for label in ["script", MANIFEST_LABEL] {
        if let Ok(Some(block)) = old.block(old.file, label)
            && let Ok(None) = new.block(new.file, label)
        {
            blocks += old.source[block.lines].trim_end();
            blocks.push('\n');
        }
    }
    match new.source.split_once('\n') {
        Some((first, rest)) if first.starts_with("#!") => format!("{first}\n{blocks}{rest}"),
        _ => blocks + new.source,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BLOCK: &str = "# /// subharness\n# name = 'job'\n# whitelist = ['read:data']\n# ///\n";

    fn script(file: &str, source: &str) -> Program {
        Program::from_bytes(file, source.as_bytes().to_vec()).unwrap()
    }

    fn fitted(source: &str) -> Result<Program, String> {
        let saved = script("job.py", &format!("{BLOCK}print(1)\n"));
        in_place_of(&saved, &script("fix.py", source))
            .map_err(|Misfit { reason, detail }| format!("{reason}: {detail}"))
    }

    #[test]
    fn a_candidate_is_what_saving_the_edited_script_would_give_with_or_without_its_block() {
        let edited = script("job.py", &format!("{BLOCK}print(2)\n"));

        assert_eq!(fitted(&format!("{BLOCK}print(2)\n")).unwrap().digest(), edited.digest());
        assert_eq!(fitted("print(2)\n").unwrap().digest(), edited.digest());
    }

    #[test]
    fn no_key_of_the_manifest_may_change_and_no_package_be_added() {
        let refusal = |source: &str| fitted(source).unwrap_err();
        let with_key = |key: &str| BLOCK.replace("# ///\n", &format!("# {key}\n# ///\n"));

        assert_eq!(
            refusal(&BLOCK.replace("read:data", "read")),
            "it changes the manifest: whitelist"
        );
        assert_eq!(
            refusal(&BLOCK.replace("'read:data'", "")),
            "it changes the manifest: whitelist"
        );
        assert_eq!(refusal(&with_key("done_exits = [1]")), "it changes the manifest: done_exits");
        assert!(refusal(&with_key("packages = ['rich']")).starts_with("it changes the packages"));
        assert_eq!(
            refusal("# /// script\n# dependencies = ['rich']\n# ///\n"),
            "it changes the packages: rich"
        );
    }
}
