//! The manual, followed as a reader would: each command that a page shows is typed, and each link
//! leads somewhere.

use crate::fixture::*;
use regex::Regex;
use std::path::{Path, PathBuf};

fn pages() -> Vec<PathBuf> {
    let mut pages =
        ["README.md", "CONTRIBUTING.md", "SECURITY.md"].map(|name| root().join(name)).to_vec();
    for folder in ["docs", "skills"] {
        for entry in ignore::Walk::new(root().join(folder)) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|ending| ending == "md") {
                pages.push(path);
            }
        }
    }
    pages
}

fn text_of(page: &Path) -> String {
    std::fs::read_to_string(page).unwrap()
}

fn follow(pages: &[PathBuf]) -> Ran {
    let folder = Path::new(BINARY).parent().unwrap();
    let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
    let home = Fixture::new().scripting().online().env("PATH", &path);
    let mut reader = home.process("python3");
    reader.arg(root().join("tests/manual/follow.py")).args(pages);
    Ran::of(reader.env("FOLLOW_CACHE", env!("CARGO_TARGET_TMPDIR")).spawn().unwrap())
}

#[test]
#[ignore = "needs Python, Node.js and git, and downloads packages"]
fn each_command_that_a_page_shows_prints_what_the_page_says() {
    let mut pages = pages();
    pages.retain(|page| text_of(page).contains("\n```console\n"));

    follow(&pages).exits(0).says("README.md: ").says("tutorial.md: ").says("SKILL.md: ");
}

#[test]
#[ignore = "needs Python and Node.js"]
fn a_page_that_shows_other_output_is_caught() {
    let home = Fixture::new().file("page.md", "```console\n$ echo one; echo two\none\n```\n");

    follow(&[home.path("page.md")]).exits(1).says("+two");
}

/// As GitHub makes them.
fn anchors_of(page: &Path) -> Vec<String> {
    let mut anchors = Vec::new();
    for line in text_of(page).lines().filter(|line| line.starts_with('#')) {
        let title = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        anchors.push(title.replace(|one: char| !one.is_alphanumeric() && !"-_".contains(one), ""));
    }
    anchors
}

#[test]
fn each_link_leads_to_a_file_and_a_heading_and_each_page_is_linked_to() {
    let link = Regex::new(r"\]\(([^):#\s]*)(?:#([^)\s]+))?\)").unwrap();
    let code = Regex::new(r"(?ms)^```.*?^```").unwrap();
    let mut broken = Vec::new();
    let mut unlinked = pages().split_off(1);
    for page in pages() {
        for found in link.captures_iter(&code.replace_all(&text_of(&page), "")) {
            let file =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = || {
                found
                    .get(2)
                    .is_none_or(|anchor| anchors_of(&file).contains(&anchor.as_str().into()))
            };
            if !file.exists() || !has_heading() {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
            unlinked.retain(|other| other.canonicalize().ok() != file.canonicalize().ok());
        }
    }

    assert!(broken.is_empty(), "{broken:#?}");
    assert!(unlinked.is_empty(), "{unlinked:#?}");
}
