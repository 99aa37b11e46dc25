//! The imports that a file makes, and whether it is sure to make each.

use super::entry::is_main_guard;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use ruff_text_size::Ranged;
use std::ops::Range;

/// When a file makes an import.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum When {
    Always,
    /// Whenever it runs as a main program.
    AsMain,
    /// Whenever its `run` is called.
    InRun,
    Maybe,
}

#[derive(Debug)]
pub struct Import {
    /// Empty in `from . import name`.
    pub module: String,
    /// How many dots stand before it.
    pub level: usize,
    /// What follows `from module import`, any of which may be a module too.
    pub names: Vec<String>,
    pub when: When,
    pub span: Range<usize>,
}

impl Import {
    /// The first part of the module's name.
    pub fn top(&self) -> &str {
        self.module.split('.').next().unwrap_or_default()
    }
}

pub fn imports_of(statements: &[Stmt]) -> Vec<Import> {
    let mut search = Search(Vec::new());
    for statement in statements {
        match statement {
            Stmt::If(guard) if is_main_guard(&guard.test) => {
                search.add_block(&guard.body, When::AsMain);
                for clause in &guard.elif_else_clauses {
                    search.visit_body(&clause.body);
                }
            }
            Stmt::FunctionDef(function) if function.name.as_str() == "run" => {
                search.add_block(&function.body, When::InRun);
            }
            Stmt::FunctionDef(function) if function.name.as_str() == "main" => {
                search.add_block(&function.body, When::AsMain);
            }
            _ => search.add(statement, When::Always),
        }
    }
    search.0
}

struct Search(Vec<Import>);

impl Search {
    /// Only the imports at a block's start are sure, since any later statement may leave it.
    fn add_block(&mut self, block: &[Stmt], mut when: When) {
        for statement in block {
            let is_docstring =
                statement.as_expr_stmt().is_some_and(|text| text.value.is_string_literal_expr());
            if !is_docstring && !matches!(statement, Stmt::Import(_) | Stmt::ImportFrom(_)) {
                when = When::Maybe;
            }
            self.add(statement, when);
        }
    }

    fn add(&mut self, statement: &Stmt, when: When) {
        match statement {
            Stmt::Import(import) => {
                for alias in &import.names {
                    self.add_module(alias.name.as_str(), when, alias.name.range().into());
                }
            }
            Stmt::ImportFrom(import) => self.0.push(Import {
                module: import.module.as_ref().map(|name| name.to_string()).unwrap_or_default(),
                level: import.level as usize,
                names: import.names.iter().map(|alias| alias.name.to_string()).collect(),
                when,
                span: import.module.as_ref().map_or(import.range, Ranged::range).into(),
            }),
            _ => walk_stmt(self, statement),
        }
    }

    fn add_module(&mut self, module: &str, when: When, span: Range<usize>) {
        self.0.push(Import { module: module.to_owned(), level: 0, names: Vec::new(), when, span });
    }
}

impl Visitor<'_> for Search {
    fn visit_stmt(&mut self, statement: &Stmt) {
        self.add(statement, When::Maybe);
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Expr::Call(call) = expression
            && matches!(last_name(&call.func), Some("import_module" | "__import__"))
            && let Some(Expr::StringLiteral(name)) = call.arguments.args.first()
        {
            self.add_module(name.value.to_str(), When::Maybe, name.range().into());
        }
        walk_expr(self, expression);
    }
}

/// `c`, for `c` and for `a.b.c`.
pub(super) fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}
