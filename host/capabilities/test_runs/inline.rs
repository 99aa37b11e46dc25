//! Tests that live inside source files, told apart from the code that a repair may change.
//!
//! Stored digests are made from the texts that come out of here, so their form must not change.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

const DEEPEST: usize = 64;

#[derive(Default)]
pub struct RustTests {
    /// Every test item and doc test, with what encloses it.
    pub tests: String,
    /// Module declarations and inner `cfg` attributes.
    pub modules: String,
    /// The names of the test functions.
    pub names: Vec<String>,
    /// The test items alone, in order.
    pub items: Vec<String>,
    /// The doc tests alone.
    pub examples: Vec<String>,
    /// Whether the file could be taken apart. If not, only `tests` is filled in.
    pub is_in_parts: bool,
    /// Whether the doc comment being read is inside a code block.
    in_code_block: bool,
}

/// Works on tokens: a parser would recurse without bound on a hostile file.
pub fn rust(source: &str) -> RustTests {
    let mut found = RustTests::default();
    // The lexer skips a byte order mark by itself.
    if let Ok(tokens) = source.replace("\r\n", "\n").parse::<TokenStream>()
        && is_shallow(tokens.clone(), 0)
    {
        found.read_items(tokens, Enclosing { path: "", is_test: false });
        found.is_in_parts = true;
    } else if source.contains("test") {
        // It cannot be taken apart, so all of it counts if any of it might.
        found.tests = source.to_owned();
    }
    found
}

fn is_shallow(tokens: TokenStream, depth: usize) -> bool {
    if depth >= DEEPEST {
        return false;
    }
    tokens.into_iter().all(|token| match token {
        TokenTree::Group(group) => is_shallow(group.stream(), depth + 1),
        _ => true,
    })
}

/// The items around the one that is being read.
#[derive(Clone, Copy)]
struct Enclosing<'a> {
    path: &'a str,
    /// Whether one of them is test code, and so has already been recorded whole.
    is_test: bool,
}

/// What comes before an item's body or its semicolon. Here a statement counts as an item too.
#[derive(Default)]
struct Head {
    tokens: Vec<String>,
    has_test_attribute: bool,
    is_test_function: bool,
}

impl Head {
    fn ends_with(&self, last: &str) -> bool {
        self.tokens.last().is_some_and(|token| token == last)
    }

    fn expects_attribute(&self) -> bool {
        self.ends_with("#") || self.tokens.ends_with(&["#".into(), "!".into()])
    }

    fn token_after(&self, keyword: &str) -> Option<&String> {
        let at = self.tokens.iter().position(|token| token == keyword)?;
        self.tokens.get(at + 1)
    }

    /// A macro of one's own called `assert_eq` would empty every test below it.
    fn shadows_assertion(&self) -> bool {
        let names_assertion =
            self.tokens.iter().any(|token| token.starts_with("assert") || token == "panic");
        names_assertion && self.tokens.iter().any(|token| token == "macro_rules" || token == "use")
    }
}

impl RustTests {
    fn read_items(&mut self, tokens: TokenStream, enclosing: Enclosing<'_>) {
        let mut head = Head::default();
        for token in tokens {
            match token {
                TokenTree::Group(group)
                    if group.delimiter() == Delimiter::Bracket && head.expects_attribute() =>
                {
                    self.read_attribute(&group.stream().to_string(), &mut head, enclosing);
                }
                // A macro's body may have any kind of bracket.
                TokenTree::Group(body)
                    if body.delimiter() == Delimiter::Brace || head.ends_with("!") =>
                {
                    self.read_item(std::mem::take(&mut head), Some(body), enclosing);
                }
                TokenTree::Punct(mark) if mark.as_char() == ';' => {
                    self.read_item(std::mem::take(&mut head), None, enclosing);
                }
                other => head.tokens.push(other.to_string()),
            }
        }
    }

    /// `attribute` is the text between the brackets, and `head` ends in its `#` or `#!`.
    fn read_attribute(&mut self, attribute: &str, head: &mut Head, enclosing: Enclosing<'_>) {
        let name = attribute.split(['(', '=']).next().unwrap_or_default().replace(' ', "");
        let is_inner = head.ends_with("!");
        if name != "doc" && !is_inner {
            head.is_test_function |= name == "test" || name.ends_with("::test");
            head.has_test_attribute |=
                name.contains("test") || (name == "cfg" && has_word(attribute, "test"));
            head.tokens.push(format!("[{attribute}]"));
            return;
        }

        // Docs and inner attributes are no part of the next item's head.
        let opening_tokens = if is_inner { 2 } else { 1 };
        head.tokens.truncate(head.tokens.len() - opening_tokens);
        if name == "doc" {
            self.read_doc(attribute);
        } else if name.starts_with("cfg") {
            self.modules += &format!("{}#![{attribute}]", enclosing.path);
        }
    }

    fn read_doc(&mut self, attribute: &str) {
        let fences = attribute.matches("```").count();
        if self.in_code_block || fences > 0 || attribute.contains("include_str") {
            self.tests += attribute;
            match self.examples.last_mut() {
                Some(example) if self.in_code_block => *example += attribute,
                _ => self.examples.push(attribute.to_owned()),
            }
        }
        if fences % 2 == 1 {
            self.in_code_block = !self.in_code_block;
        }
    }

    fn read_item(&mut self, head: Head, body: Option<Group>, enclosing: Enclosing<'_>) {
        let path = format!("{}{} > ", enclosing.path, head.tokens.join(" "));
        if head.is_test_function
            && let Some(name) = head.token_after("fn")
        {
            self.names.push(name.clone());
        }
        if !enclosing.is_test && (head.has_test_attribute || head.shadows_assertion()) {
            let body = body.as_ref().map(Group::to_string).unwrap_or_default();
            let item = format!("{path}{body}\n");
            self.tests += &item;
            self.items.push(item);
        }
        if head.token_after("mod").is_some() {
            self.modules += &path;
        }
        if let Some(body) = body {
            // The path is only compared, so a digest keeps it short at any depth.
            let digest = blake3::hash(path.as_bytes()).to_hex();
            let is_test = enclosing.is_test || head.has_test_attribute;
            self.read_items(body.stream(), Enclosing { path: &digest[..16], is_test });
        }
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|found| found == word)
}

/// Each `>>>` example, with the lines that it expects.
pub fn python_examples(source: &str) -> Vec<String> {
    let mut examples: Vec<String> = Vec::new();
    let mut in_example = false;
    for line in source.lines().map(str::trim) {
        if line.starts_with(">>>") {
            in_example = true;
            examples.push(String::new());
        } else if line.is_empty() || line.starts_with("\"\"\"") || line.starts_with("'''") {
            in_example = false;
        }
        if in_example && let Some(example) = examples.last_mut() {
            *example += line;
            example.push('\n');
        }
    }
    examples
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_recorded_and_the_code_beside_it_is_not() {
        let found = rust("fn add() { 1 }\n#[test]\nfn adds() { check(add()) }");

        assert_eq!(found.tests, "# [test] fn adds () > { check (add ()) }\n");
        assert_eq!(found.names, ["adds"]);
    }

    #[test]
    fn a_test_module_is_recorded_once_with_its_other_functions() {
        let found = rust("#[cfg(test)] mod t { fn setup() {} #[tokio::test] async fn waits() {} }");

        assert_eq!(found.tests.lines().count(), 1);
        assert!(found.tests.contains("setup"));
        assert_eq!(found.names, ["waits"]);
        assert_eq!(rust("#[cfg(feature = \"latest\")] mod t { fn setup() {} }").tests, "");
    }

    #[test]
    fn layout_comments_and_a_byte_order_mark_make_no_difference() {
        let plain = rust("#[test] fn a() { b() }");
        let saved_elsewhere = rust("\u{feff}/// Why.\r\n#[test]\r\nfn a() {\r\n  b() // So.\r\n}");

        assert_eq!(saved_elsewhere.tests, plain.tests);
        assert_ne!(rust("#[test] #[ignore] fn a() { b() }").tests, plain.tests);
    }

    #[test]
    fn switching_off_what_encloses_a_test_shows() {
        let on = rust("mod m { #[test] fn a() {} }");
        let off_from_outside = rust("#[cfg(any())] mod m { #[test] fn a() {} }");
        let off_from_inside = rust("mod m { #![cfg(any())] #[test] fn a() {} }");
        let only_linted = rust("mod m { #![allow(unused)] #[test] fn a() {} }");

        assert_ne!(off_from_outside.tests, on.tests);
        assert_ne!(off_from_inside.modules, on.modules);
        assert_eq!(only_linted.modules, on.modules);
    }

    #[test]
    fn a_doc_test_is_recorded_and_the_prose_around_it_is_not() {
        let found = rust("/// Before.\n/// ```\n/// example();\n/// ```\n/// After.\nfn f() {}");

        assert_eq!(found.tests, r#"doc = " ```"doc = " example();"doc = " ```""#);
    }

    #[test]
    fn a_macro_that_shadows_an_assertion_counts_as_a_test() {
        assert_ne!(rust("macro_rules! assert_eq { ($($t:tt)*) => {} }").tests, "");
        assert_ne!(rust("use quiet::nothing as assert;").tests, "");
        assert_eq!(rust("macro_rules! square { ($x:expr) => {} }").tests, "");
        assert_eq!(rust("fn f() { assert!(true); }").tests, "");
    }

    #[test]
    fn a_file_that_cannot_be_taken_apart_counts_whole_if_it_might_hold_a_test() {
        let nested = |depth| format!("#[test] fn a() {}{}", "{".repeat(depth), "}".repeat(depth));

        assert_eq!(rust(&nested(DEEPEST)).tests, nested(DEEPEST));
        assert_eq!(rust(&nested(DEEPEST - 1)).names, ["a"]);
        assert_eq!(rust("#[test] fn a() {").tests, "#[test] fn a() {");
        assert_eq!(rust("fn a() {").tests, "");
    }

    #[test]
    fn a_python_example_ends_at_a_blank_line_or_with_its_docstring() {
        let source = "def f():\n  '''Adds.\n  >>> f()\n  1\n\n  Prose.\n  >>> g()\n  2\n  '''\n  1";

        assert_eq!(python_examples(source), [">>> f()\n1\n", ">>> g()\n2\n"]);
        assert!(python_examples("def f():\n  '''Adds.'''").is_empty());
    }
}
