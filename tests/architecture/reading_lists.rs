//! The lists of what to read are true: each enforcement point is in the list for its promise.

use super::mutant_list;
use crate::fixture::root;

/// The heading of each list, and how the names of its mutants start.
const LISTS: [(&str, &[&str]); 9] = [
    ("The ceiling holds", &["admission-", "consent-", "gate-", "limit-"]),
    ("The ceiling holds for native code", &["confined-"]),
    ("The ceiling holds for scripts", &["script-"]),
    ("Secrets stay with their hosts", &["secret-"]),
    ("Nothing outlasts its limits", &["outlast-"]),
    ("No file is lost", &["files-"]),
    ("The work goes on", &["long-way-"]),
    ("A repair breaks nothing known", &["mend-"]),
    ("A pass is proof", &["receipt-"]),
];

fn read(path: &str) -> String {
    std::fs::read_to_string(root().join(path)).unwrap_or_else(|why| panic!("{path}: {why}"))
}

/// The Rust files and the folders that a text names between backticks.
fn paths_in(text: &str) -> Vec<String> {
    let quoted = text.split('`').skip(1).step_by(2);
    let paths = quoted.filter(|word| word.ends_with(".rs") || word.ends_with('/'));
    paths.map(str::to_owned).collect()
}

/// The paths in the first column of the table under a heading.
fn list_under(heading: &str) -> Vec<String> {
    let page = read("docs/architecture.md");
    let (_, after) = page.split_once(&format!("\n### {heading}\n")).expect(heading);
    let section = after.split("\n#").next().unwrap();
    let cells = section.lines().filter_map(|line| line.split('|').nth(1));
    cells.flat_map(paths_in).collect()
}

#[test]
fn each_mutant_is_in_the_reading_list_of_its_promise() {
    for mutant in mutant_list::all() {
        let is_its_list = |starts: &[&str]| starts.iter().any(|s| mutant.name.starts_with(s));
        let (heading, _) = LISTS.iter().find(|(_, starts)| is_its_list(starts)).expect(mutant.name);

        let is_listed = list_under(heading).iter().any(|path| mutant.file.starts_with(path));

        assert!(is_listed, "{} is in {}, which `{heading}` leaves out", mutant.name, mutant.file);
    }
}

#[test]
fn the_ceiling_is_decided_in_the_gate_and_the_rules_alone() {
    for path in list_under("The ceiling holds") {
        assert!(path.starts_with("gate/") || path.starts_with("rules/"), "{path}");
    }
}

#[test]
fn each_mutant_still_fits_the_code() {
    for mutant in mutant_list::all() {
        let places = read(&format!("host/{}", mutant.file)).matches(mutant.old).count();

        assert_eq!(places, 1, "the text of {} in {}", mutant.name, mutant.file);
    }
}

#[test]
fn each_path_in_the_guides_exists() {
    for page in ["docs/architecture.md", "CONTRIBUTING.md"] {
        let prose: String = read(page).split("```").step_by(2).collect();
        let paths = paths_in(&prose);

        assert!(!paths.is_empty(), "{page} names no path");
        for path in paths.iter().filter(|path| !path.contains("NAME")) {
            let exists = root().join(path).exists() || root().join("host").join(path).exists();
            assert!(exists, "{page} names {path}");
        }
    }
}
