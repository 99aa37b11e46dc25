//! Bounding the depth of a file's syntax tree. Building one takes memory for each level, and walking
//! or dropping one takes stack.

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::visitor::source_order::{SourceOrderVisitor, TraversalSignal};
use ruff_python_ast::{AnyNodeRef, Stmt};
use ruff_python_parser::{Mode, lexer};

/// The most blocks, brackets and operators above any one spot.
pub const DEEPEST: usize = 5000;

/// An open bracket, or the statement around them all.
struct Level {
    closer: TokenKind,
    /// The operators since its last comma, each of which can add a level to the tree.
    operators: usize,
    /// The height of the tallest bracket that has closed since that comma.
    beneath: usize,
    /// The height of its tallest item so far.
    tallest: usize,
    /// A comma between `lambda` and its colon ends no item.
    open_lambdas: usize,
    /// Each takes in all the items after it.
    yields: usize,
}

impl Level {
    fn ending_with(closer: TokenKind) -> Self {
        Self { closer, operators: 0, beneath: 0, tallest: 0, open_lambdas: 0, yields: 0 }
    }

    /// Gives the count of the item's operators.
    fn end_item(&mut self) -> usize {
        self.tallest = self.tallest.max(self.operators + self.beneath);
        self.beneath = 0;
        let ended = self.operators - self.yields;
        self.operators = self.yields;
        ended
    }
}

/// The depth of a file's tree as its tokens suggest it. `None` if that is over the limit.
pub fn depth_of(source: &str) -> Option<usize> {
    let mut tokens = lexer::lex(source, Mode::Module);
    let mut levels = vec![Level::ending_with(TokenKind::EndOfFile)];
    let mut blocks: usize = 0;
    // Those of every open level together.
    let mut operators = 0;
    let mut deepest = 0;
    loop {
        let level = levels.last_mut()?;
        deepest = deepest.max(blocks + operators + level.beneath);
        if deepest > DEEPEST {
            return None;
        }
        match tokens.next_token() {
            TokenKind::EndOfFile => return Some(deepest),
            TokenKind::Name | TokenKind::Int | TokenKind::Float | TokenKind::String => {}
            TokenKind::FStringStart | TokenKind::FStringMiddle | TokenKind::FStringEnd => {}
            TokenKind::Comment | TokenKind::NonLogicalNewline => {}
            TokenKind::Indent => blocks += 1,
            TokenKind::Dedent => blocks = blocks.saturating_sub(1),
            TokenKind::Comma if level.open_lambdas > 0 => {}
            TokenKind::Comma => operators -= level.end_item(),
            TokenKind::Semi | TokenKind::Newline => {
                level.yields = 0;
                operators -= level.end_item();
            }
            token if token == level.closer => {
                level.yields = 0;
                operators -= level.end_item();
                let height = level.tallest;
                levels.pop();
                let outer = levels.last_mut()?;
                outer.beneath = outer.beneath.max(height);
            }
            token => {
                level.operators += 1;
                operators += 1;
                match token {
                    TokenKind::Lambda => level.open_lambdas += 1,
                    TokenKind::Yield => level.yields += 1,
                    TokenKind::Colon => level.open_lambdas = level.open_lambdas.saturating_sub(1),
                    TokenKind::Lpar => levels.push(Level::ending_with(TokenKind::Rpar)),
                    TokenKind::Lsqb => levels.push(Level::ending_with(TokenKind::Rsqb)),
                    TokenKind::Lbrace => levels.push(Level::ending_with(TokenKind::Rbrace)),
                    _ => {}
                }
            }
        }
    }
}

/// Whether a tree that has been built is too deep after all, as one with syntax errors may be.
pub fn is_too_deep(statements: &[Stmt]) -> bool {
    let mut gauge = Gauge { depth: 0, is_too_deep: false };
    gauge.visit_body(statements);
    gauge.is_too_deep
}

struct Gauge {
    depth: usize,
    is_too_deep: bool,
}

impl SourceOrderVisitor<'_> for Gauge {
    fn enter_node(&mut self, _: AnyNodeRef<'_>) -> TraversalSignal {
        self.depth += 1;
        self.is_too_deep |= self.depth > DEEPEST;
        if self.is_too_deep { TraversalSignal::Skip } else { TraversalSignal::Traverse }
    }

    fn leave_node(&mut self, _: AnyNodeRef<'_>) {
        self.depth -= 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_list_is_shallow_and_each_way_of_nesting_is_not() {
        let chain = "+1".repeat(DEEPEST / 2);

        assert_eq!(depth_of(&format!("[{}]", "(-1, 2), ".repeat(DEEPEST))), Some(3));
        for deep in [
            "(".repeat(DEEPEST + 1),
            "(]".repeat(DEEPEST),
            "lambda a, b: ".repeat(DEEPEST),
            "yield 1, ".repeat(DEEPEST + 1),
            format!("((1{chain}, 2){chain}){chain}"),
        ] {
            assert_eq!(depth_of(&deep), None);
        }
    }
}
