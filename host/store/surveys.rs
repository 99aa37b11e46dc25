//! A cache of what reading a JavaScript file told, since starting the reader takes milliseconds.

use super::home::Home;
use crate::rules::javascript::{GUEST_VERSION, Survey, ask_the_guest};
use crate::rules::program::Program;
use crate::system::disk::{self, Durability};

/// An answer's file is named by this much of its key, and the newest stays. So there are at most
/// 4,096 of them, and nothing has to be pruned.
const NAME_DIGITS: usize = 3;
const LARGEST_ANSWER: usize = 16 << 10;

/// With no home, nothing is cached.
pub fn survey(home: Option<&Home>, file: &str, source: &str) -> Survey {
    match home {
        Some(home) => Survey::with(file, source, |question| answer(home, question)),
        None => Survey::of(file, source),
    }
}

pub fn surveyed(home: Option<&Home>, program: Program) -> Program {
    program.survey_with(|file, source| survey(home, file, source));
    program
}

/// A file holds a seal and the answer. The seal covers the question too, so another question's file
/// and a damaged one are alike only a miss.
fn answer(home: &Home, question: &str) -> Option<String> {
    let mut hasher = blake3::Hasher::new();
    let key = hasher.update(GUEST_VERSION.as_bytes()).update(question.as_bytes()).finalize();
    let seal_of = |answer: &str| blake3::keyed_hash(key.as_bytes(), answer.as_bytes()).to_hex();
    let file = home.cache.join("surveys").join(&key.to_hex()[..NAME_DIGITS]);
    if let Ok(kept) = disk::read_up_to(&file, 2 * LARGEST_ANSWER)
        && let Ok(kept) = str::from_utf8(&kept)
        && let Some((seal, answer)) = kept.split_once('\n')
        && seal == &*seal_of(answer)
    {
        return Some(answer.to_owned());
    }
    let answer = ask_the_guest(question)?;
    if answer.len() <= LARGEST_ANSWER {
        let kept = format!("{}\n{answer}", seal_of(&answer));
        // A cache that cannot be written only costs time.
        let _ = disk::replace(&file, kept.as_bytes(), Durability::Unsynced);
    }
    Some(answer)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::os::unix::fs::MetadataExt;

    #[test]
    fn an_answer_is_used_again_unless_it_is_damaged_or_for_another_question() {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::at(&folder);
        let import_of =
            |source: &str| survey(Some(&home), "a.js", source).imports[0].specifier.clone();
        let files = || Vec::from_iter(home.cache.join("surveys").read_dir().unwrap().flatten());

        assert_eq!(import_of("import './one'"), "./one");
        let file = files()[0].path();
        let inode = file.metadata().unwrap().ino();
        assert_eq!(import_of("import './one'"), "./one");
        assert_eq!(file.metadata().unwrap().ino(), inode);

        let kept = fs::read_to_string(&file).unwrap();
        fs::write(&file, kept.replace("./one", "./own")).unwrap();
        assert_eq!(import_of("import './one'"), "./one");

        assert_eq!(import_of("import './two'"), "./two");
        for other in files() {
            fs::write(other.path(), &kept).unwrap();
        }
        assert_eq!(import_of("import './two'"), "./two");
    }
}
