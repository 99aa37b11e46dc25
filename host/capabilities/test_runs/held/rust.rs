//! A Rust source file as it is now, with the test items that it had before.

use crate::capabilities::test_runs::inline;
use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use std::collections::BTreeMap;

/// `None` if that cannot be made. The result is checked, so a mistake here costs only a pass.
pub fn with_tests_of(before: &str, now: &str) -> Option<String> {
    let tests_before = inline::rust(before);
    // That also bounds the depth of both.
    if !tests_before.is_in_parts || !inline::rust(now).is_in_parts {
        return None;
    }
    let tokens = |source: &str| source.replace("\r\n", "\n").parse::<TokenStream>().ok();
    let text = merge(tokens(before)?, tokens(now)?).to_string();

    let mut expected = tests_before.items;
    let mut found = inline::rust(&text).items;
    expected.sort();
    found.sort();
    (found == expected).then_some(text)
}

/// An item, or an inner attribute.
#[derive(Default)]
struct Item {
    head: Vec<TokenTree>,
    body: Option<Group>,
    semicolon: Option<TokenTree>,
}

impl Item {
    fn tokens(&self, body: Option<Group>) -> TokenStream {
        let mut tokens = TokenStream::from_iter(self.head.clone());
        tokens.extend(body.map(TokenTree::Group));
        tokens.extend(self.semicolon.clone());
        tokens
    }

    fn whole(&self) -> TokenStream {
        self.tokens(self.body.clone())
    }

    /// Its words, less attributes and arguments, by which it is known in the other version.
    fn name(&self) -> String {
        let words = self.head.iter().filter(|token| matches!(token, TokenTree::Ident(_)));
        words.map(|word| format!("{word} ")).collect()
    }

    fn holds_items(&self) -> bool {
        let is_keyword = |token: &TokenTree| matches!(token, TokenTree::Ident(word) if word == "mod" || word == "impl");
        self.body.is_some() && self.head.iter().any(is_keyword) && !self.name().contains("fn ")
    }

    /// Whether it is test code, or a macro's call that holds some.
    fn is_test(&self) -> bool {
        let emptied =
            self.body.as_ref().map(|body| Group::new(body.delimiter(), TokenStream::new()));
        if !inline::rust(&self.tokens(emptied).to_string()).items.is_empty() {
            return true;
        }
        let is_a_macro = self.head.iter().any(|token| is_mark(token, '!'));
        is_a_macro
            && !self.name().contains("fn ")
            && !inline::rust(&self.whole().to_string()).names.is_empty()
    }
}

fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(found) if found.as_char() == mark)
}

fn items(tokens: TokenStream) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let mut item = Item::default();
    for token in tokens {
        match token {
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                item.body = Some(body)
            }
            // As in `use a::{b, c};`
            _ if is_mark(&token, ';') && item.head.is_empty() && !items.is_empty() => {
                item = items.pop().unwrap_or_default();
                item.semicolon = Some(token);
            }
            _ if is_mark(&token, ';') => item.semicolon = Some(token),
            _ => item.head.push(token),
        }
        let is_inner_attribute =
            item.head.len() == 3 && is_mark(&item.head[0], '#') && is_mark(&item.head[1], '!');
        if item.body.is_some() || item.semicolon.is_some() || is_inner_attribute {
            items.push(std::mem::take(&mut item));
        }
    }
    items.push(item);
    items
}

/// Each test item goes after the item that it followed before, since macros are known in order.
fn merge(before: TokenStream, now: TokenStream) -> TokenStream {
    let mut tests_after: BTreeMap<String, TokenStream> = BTreeMap::new();
    let mut bodies: BTreeMap<String, TokenStream> = BTreeMap::new();
    let mut previous = String::new();
    for item in items(before) {
        if item.is_test() {
            tests_after.entry(previous.clone()).or_default().extend(item.whole());
            continue;
        }
        previous = item.name();
        if let Some(body) = &item.body {
            bodies.entry(previous.clone()).or_default().extend(body.stream());
        }
    }

    let mut merged = TokenStream::new();
    for item in items(now) {
        let name = item.name();
        // Inner attributes have no name, and must stay in front.
        if !name.is_empty() {
            merged.extend(tests_after.remove(""));
        }
        if item.is_test() {
            continue;
        }
        match &item.body {
            Some(body) if item.holds_items() => {
                let inner = merge(bodies.remove(&name).unwrap_or_default(), body.stream());
                merged.extend(item.tokens(Some(Group::new(Delimiter::Brace, inner))));
            }
            _ => merged.extend(item.whole()),
        }
        if !name.is_empty() {
            merged.extend(tests_after.remove(&name));
        }
    }
    merged.extend(tests_after.into_values());
    merged
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_held(before: &str, now: &str, expected: &str) {
        let expected = expected.parse::<TokenStream>().unwrap().to_string();
        assert_eq!(with_tests_of(before, now).unwrap(), expected);
    }

    #[test]
    fn the_new_code_gets_the_old_tests_and_loses_the_new_ones() {
        assert_held(
            "#![no_std] #[cfg(test)] use a::{b, c}; fn f() { 1 } #[cfg(test)] mod t { old!(); }",
            "#![no_std] fn f(x: u8) { 2 } #[cfg(test)] mod t {} #[test] fn new() {} fn g() {}",
            "#![no_std] #[cfg(test)] use a::{b, c}; fn f(x: u8) { 2 } #[cfg(test)] mod t { old!(); } fn g() {}",
        );
    }

    #[test]
    fn tests_are_found_inside_modules_and_macros() {
        assert_held(
            "mod m { fn f() { 1 } check! { #[test] fn a() { old() } } }",
            "mod m { fn f() { 2 } check! { #[test] fn a() {} } }",
            "mod m { fn f() { 2 } check! { #[test] fn a() { old() } } }",
        );
    }

    #[test]
    fn tests_that_cannot_be_put_back_give_none() {
        let before = "mod m { #[test] fn a() {} }";

        assert_eq!(with_tests_of(before, "#[cfg(any())] mod m { #[test] fn a() {} }"), None);
        assert_eq!(with_tests_of(before, "mod other {}"), None);
        assert_eq!(with_tests_of(before, "mod m {"), None);
    }
}
