//! Tests that live inside source files, told apart from the code that a repair may change.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Rust {
    /// Every test item and doc test, with what encloses it.
    pub tests: String,
    /// Module declarations and inner attributes.
    pub modules: String,
    pub names: Vec<String>,
    /// Whether the doc comment being read is inside a code block.
    fenced: bool,
}

/// Works on tokens: a parser would recurse without bound on a hostile file.
pub fn rust(source: &str) -> Rust {
    let mut found = Rust::default();
    let tokens =
        source.trim_start_matches('\u{feff}').replace("\r\n", "\n").parse::<TokenStream>().ok();
    match tokens.filter(|tokens| is_shallow(tokens.clone(), 0)) {
        Some(tokens) => found.items(tokens, "", false),
        // It cannot be taken apart, so all of it counts if any of it might.
        None if source.contains("test") => found.tests = source.to_owned(),
        None => {}
    }
    found
}

fn is_shallow(tokens: TokenStream, depth: usize) -> bool {
    depth < DEEPEST && tokens.into_iter().all(|token| !matches!(token, TokenTree::Group(group) if !is_shallow(group.stream(), depth + 1)))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

impl Rust {
    fn items(&mut self, tokens: TokenStream, within: &str, in_test: bool) {
        let (mut head, mut is_test, mut is_test_function) = (Vec::<String>::new(), false, false);
        for token in tokens {
            let last = head.last().map_or("", String::as_str);
            let body = match token {
                TokenTree::Group(group)
                    if group.delimiter() == Delimiter::Bracket
                        && (last == "#" || head.ends_with(&["#".into(), "!".into()])) =>
                {
                    let (inner, attribute) = (last == "!", group.stream().to_string());
                    let name =
                        attribute.split(['(', '=']).next().unwrap_or_default().replace(' ', "");
                    if name == "doc" || inner {
                        head.truncate(head.len() - 1 - usize::from(inner));
                    }
                    if name == "doc" {
                        self.doc(&attribute);
                    } else if inner && name.starts_with("cfg") {
                        self.modules += &format!("{within}#![{attribute}]");
                    } else if !inner {
                        is_test_function |= name == "test" || name.ends_with("::test");
                        is_test |= name.contains("test")
                            || (name == "cfg" && words(&attribute).any(|word| word == "test"));
                        head.push(format!("[{attribute}]"));
                    }
                    continue;
                }
                TokenTree::Group(group) if group.delimiter() == Delimiter::Brace || last == "!" => {
                    Some(group)
                }
                TokenTree::Punct(mark) if mark.as_char() == ';' => None,
                other => {
                    head.push(other.to_string());
                    continue;
                }
            };
            let after = |word: &str| {
                head.iter().position(|token| token == word).and_then(|at| head.get(at + 1))
            };
            // A macro of one's own called `assert_eq` would empty every test below it.
            let shadows_assertion =
                head.iter().any(|token| token.starts_with("assert") || token == "panic")
                    && head.iter().any(|token| token == "macro_rules" || token == "use");
            let (name, is_module) =
                (after("fn").filter(|_| is_test_function).cloned(), after("mod").is_some());
            let path = format!("{within}{} > ", head.join(" "));
            self.names.extend(name);
            if (is_test || shadows_assertion) && !in_test {
                self.tests += &format!(
                    "{path}{}\n",
                    body.as_ref().map(ToString::to_string).unwrap_or_default()
                );
            }
            if is_module {
                self.modules += &path;
            }
            if let Some(body) = body {
                // The path is only compared, so a digest keeps it short at any depth.
                self.items(
                    body.stream(),
                    &blake3::hash(path.as_bytes()).to_hex()[..16],
                    in_test || is_test,
                );
            }
            (head, is_test, is_test_function) = (Vec::new(), false, false);
        }
    }

    fn doc(&mut self, attribute: &str) {
        let fences = attribute.matches("```").count();
        if self.fenced || fences > 0 || attribute.contains("include_str") {
            self.tests += attribute;
        }
        self.fenced ^= fences % 2 == 1;
    }
}

/// Each `>>>` example, with the lines that it expects.
pub fn python_doctests(source: &str) -> Option<String> {
    let (mut examples, mut inside) = (String::new(), false);
    for line in source.lines().map(str::trim) {
        inside = line.starts_with(">>>")
            || (inside
                && !line.is_empty()
                && !line.starts_with("\"\"\"")
                && !line.starts_with("'''"));
        if inside {
            examples += line;
            examples.push('\n');
        }
    }
    Some(examples).filter(|examples| !examples.is_empty())
}
