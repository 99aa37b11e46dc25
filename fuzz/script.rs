//! A script: its blocks, its syntax, the files that it imports, and a candidate in its place.

use crate::capabilities::shell::native::sourcing;
use crate::input::{files, pick, texts};
use crate::rules::bundle::{Bundle, Sibling, SourceFolder};
use crate::rules::ceiling::Whitelist;
use crate::rules::difference::Difference;
use crate::rules::error::Result;
use crate::rules::limits::Limits;
use crate::rules::new_block::{self, NewBlock};
use crate::rules::program::Program;
use crate::rules::script::Script;
use crate::rules::survey::Survey;
use crate::rules::{self, candidate, python, script_check, shell_script};
use crate::whitelist;

/// Python, the shell, a manifest with no code, or a packed file.
pub fn script(data: &[u8]) {
    let (choice, data) = pick(data, 5);
    match choice {
        0 => with_its_files("fuzz.py", data),
        1 => with_its_files("fuzz.sh", data),
        2 => alone("fuzz.toml", data),
        3 => alone("fuzz.json", data),
        _ => alone("fuzz.wasm", data),
    }
}

/// A target of its own, since its parser runs in an interpreter and would starve the others.
pub fn javascript(data: &[u8]) {
    const FILES: [&str; 3] = ["fuzz.js", "fuzz.ts", "fuzz.cjs"];
    let (choice, data) = pick(data, FILES.len());
    with_its_files(FILES[choice], data);
}

fn alone(file: &str, data: &[u8]) {
    let Ok(program) = Program::from_bytes(file, data.to_vec()) else { return };
    let _ = script_check::check(&program);
    check_it_can_be_stored(&program);
}

/// The input is the script, a candidate for its place, and then the files around it.
fn with_its_files(file: &str, data: &[u8]) {
    let [source, candidate, around] = texts(data);
    let Ok(program) = Program::from_bytes(file, source.clone().into_bytes()) else { return };
    let (Some(script), Some(survey)) = (program.script(), program.survey()) else { return };
    check_a_new_block(&program, &script, &source);

    let mut bundle: Bundle = program.outline().bundle.clone();
    let Ok(siblings) = find_siblings(&script, survey, program.is_main(), &Around(files(&around)))
    else {
        return;
    };
    bundle.siblings = siblings;
    let program: Program = program.with_bundle(&bundle).expect("siblings that can be packed");
    let _ = script_check::check(&program);
    check_it_can_be_stored(&program);

    if let Ok(candidate) = Program::from_bytes(file, candidate.into_bytes())
        && let Ok(mended) = candidate::in_place_of(&program, &candidate)
    {
        assert_eq!(mended.ceiling(), program.ceiling());
        assert_eq!(mended.packages(), program.packages());
        assert!(Difference::between(&program, &mended).widened.is_empty());
        check_it_can_be_stored(&mended);
    }
}

fn check_it_can_be_stored(program: &Program) {
    let again = Program::from_bytes("stored", program.bytes().to_vec()).expect("a stored program");
    assert_eq!(again.digest(), program.digest());
    assert_eq!(again.ceiling(), program.ceiling());
    assert_eq!(again.siblings(), program.siblings());
}

/// A block that is put into a script is read back, and leaves its packages as they were.
fn check_a_new_block(program: &Program, script: &Script, source: &str) {
    if program.has_manifest() {
        return;
    }
    let whitelist: Whitelist = whitelist("read:docs");
    let block = NewBlock {
        language: script.language,
        name: script.source,
        whitelist: &whitelist,
        packages: &[],
        is_main: false,
        is_native: false,
        limits: &Limits::default(),
    };
    let text: String =
        new_block::insert(script.file, source.as_bytes(), &block.text()).expect("a text");
    let adopted = Program::from_bytes(script.file, text.into_bytes()).expect("a script");
    assert_eq!(adopted.manifest().whitelist, whitelist);
    assert_eq!(adopted.packages(), program.packages());
}

fn find_siblings(
    script: &Script,
    survey: &Survey,
    is_main: bool,
    around: &Around,
) -> Result<Vec<Sibling>> {
    match survey {
        Survey::Python(survey) => {
            for import in &survey.imports {
                assert!(script.source.get(import.span.clone()).is_some(), "{import:?}");
            }
            python::find_siblings(script, survey, is_main, around)
        }
        Survey::JavaScript(survey) => {
            for import in &survey.imports {
                assert!(script.source.get(import.start..import.end).is_some(), "{import:?}");
            }
            Ok(rules::javascript::find_siblings(
                script,
                survey,
                around,
                rules::javascript::Survey::of,
            )?
            .siblings)
        }
        Survey::Shell => {
            let siblings: Vec<Sibling> =
                shell_script::find_siblings(script, around, str::to_owned)?;
            check_lines_keep_their_numbers(script, &siblings);
            Ok(siblings)
        }
    }
}

fn check_lines_keep_their_numbers(script: &Script, siblings: &[Sibling]) {
    let breaks_in = |text: &str| text.matches('\n').count();
    let copy: String = sourcing::for_the_script(script.file, script.source, siblings);
    assert_eq!(breaks_in(&copy), breaks_in(script.source));
    for (number, sibling) in siblings.iter().enumerate() {
        let copy: String = sourcing::for_a_sibling(number, siblings, "shown");
        assert_eq!(breaks_in(&copy), breaks_in(&sibling.source));
    }
}

/// Each file's path and text.
struct Around<'a>(Vec<(&'a str, &'a str)>);

/// Consent to a file outside the script's folder goes by a `../` at the start of its path.
fn check_it_is_plain(path: &str) {
    assert!(!path.starts_with('/'), "{path}");
    let mut names = path.split('/').skip_while(|name| *name == "..");
    assert!(!names.any(|name| name == ".."), "{path}");
}

impl SourceFolder for Around<'_> {
    fn is_folder(&self, path: &str) -> bool {
        check_it_is_plain(path);
        let start: String = format!("{path}/");
        self.0.iter().any(|(file, _)| file.starts_with(&start))
    }

    fn read(&self, path: &str, extensions: &[&str]) -> Result<Option<String>> {
        check_it_is_plain(path);
        let extension: &str = path.rsplit('.').next().unwrap_or_default();
        for (file, source) in &self.0 {
            if *file == path && extensions.contains(&extension) {
                return Ok(Some(source.to_string()));
            }
        }
        Ok(None)
    }
}
