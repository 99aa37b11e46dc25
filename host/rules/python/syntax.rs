//! Parsing Python, within bounds, and finding what CPython would refuse to compile.

use super::depth::{DEEPEST, depth_of, is_too_deep};
use crate::rules::error::{Error, Result};
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, PythonVersion, Stmt};
use ruff_python_parser::semantic_errors::{
    LazyImportContext, SemanticSyntaxChecker, SemanticSyntaxContext, SemanticSyntaxError,
};
use ruff_python_parser::{Mode, ParseOptions, parse_unchecked};
use ruff_text_size::TextRange;
use std::cell::OnceCell;

pub const VERSION: PythonVersion = PythonVersion::PY314;
/// Enough to walk the deepest tree. Only what is used takes memory.
const STACK: usize = DEEPEST * (16 << 10);

/// Gives the statements of a file to `read`. The error is the file's first syntax error.
pub fn parse<T>(file: &str, source: &str, read: impl FnOnce(&[Stmt]) -> T) -> Result<T> {
    let too_deep = || {
        Error::invalid(format!("{file} has an expression deeper than the limit of {DEEPEST}"))
            .with_help("split it into several statements")
    };
    depth_of(source).ok_or_else(too_deep)?;
    stacker::grow(STACK, || {
        let fault = |why: &dyn std::fmt::Display, range: TextRange| {
            Error::invalid(format!("SyntaxError: {why}"))
                .at(file, source, range.into())
                .with_help(format!("correct that line; scripts run on Python {VERSION}"))
        };
        let options = ParseOptions::from(Mode::Module).with_target_version(VERSION);
        let parsed = parse_unchecked(source, options);
        let statements = parsed.syntax().as_module().map_or(&[][..], |module| &module.body);
        if is_too_deep(statements) {
            // To drop it could overflow the stack.
            std::mem::forget(parsed);
            return Err(too_deep());
        }
        if let Some(error) = parsed.errors().iter().min_by_key(|error| error.location.start()) {
            return Err(fault(&error.error, error.location));
        }
        if let Some(error) = parsed.unsupported_syntax_errors().first() {
            return Err(fault(error, error.range));
        }
        let context = Context { source, place: Place::default(), fault: OnceCell::new() };
        let mut walk = Walk { checker: SemanticSyntaxChecker::new(), context };
        walk.visit_body(statements);
        match walk.context.fault.get() {
            Some(error) => Err(fault(error, error.range)),
            None => Ok(read(statements)),
        }
    })
}

/// What CPython's compiler checks after parsing, such as a `return` outside a function.
struct Walk<'a> {
    checker: SemanticSyntaxChecker,
    context: Context<'a>,
}

struct Context<'a> {
    source: &'a str,
    place: Place,
    fault: OnceCell<SemanticSyntaxError>,
}

#[derive(Clone, Copy, Default)]
struct Place {
    is_in_function: bool,
    is_in_class: bool,
    is_async: bool,
    is_in_loop: bool,
}

impl Walk<'_> {
    fn within(&mut self, place: Place, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.context.place, place);
        walk(self);
        self.context.place = outer;
    }
}

impl Visitor<'_> for Walk<'_> {
    fn visit_stmt(&mut self, statement: &Stmt) {
        self.checker.visit_stmt(statement, &self.context);
        let mut place = self.context.place;
        match statement {
            Stmt::FunctionDef(function) => {
                place = Place { is_in_function: true, ..Place::default() };
                place.is_async = function.is_async;
                return self.within(place, |walk| walk.visit_body(&function.body));
            }
            Stmt::ClassDef(class) => {
                place = Place { is_in_class: true, ..Place::default() };
                return self.within(place, |walk| walk.visit_body(&class.body));
            }
            Stmt::For(_) | Stmt::While(_) => place.is_in_loop = true,
            _ => {}
        }
        self.within(place, |walk| walk_stmt(walk, statement));
    }

    fn visit_expr(&mut self, expression: &Expr) {
        // Each is a scope with rules of its own, which are left to CPython.
        if matches!(expression, Expr::Lambda(_) | Expr::Generator(_)) {
            return;
        }
        self.checker.visit_expr(expression, &self.context);
        walk_expr(self, expression);
    }
}

/// Names are not tracked, so each question about one gets the answer that raises no error.
impl SemanticSyntaxContext for Context<'_> {
    fn report_semantic_error(&self, error: SemanticSyntaxError) {
        self.fault.get_or_init(|| error);
    }

    fn source(&self) -> &str {
        self.source
    }

    fn python_version(&self) -> PythonVersion {
        VERSION
    }

    fn in_module_scope(&self) -> bool {
        !self.place.is_in_function && !self.place.is_in_class
    }

    fn in_function_scope(&self) -> bool {
        self.place.is_in_function
    }

    fn in_async_context(&self) -> bool {
        self.place.is_async
    }

    fn in_await_allowed_context(&self) -> bool {
        self.place.is_in_function
    }

    fn in_yield_allowed_context(&self) -> bool {
        self.place.is_in_function
    }

    fn in_loop_context(&self) -> bool {
        self.place.is_in_loop
    }

    fn global(&self, _: &str) -> Option<TextRange> {
        None
    }

    fn has_nonlocal_binding(&self, _: &str) -> bool {
        true
    }

    fn is_bound_parameter(&self, _: &str) -> bool {
        false
    }

    fn future_annotations_or_stub(&self) -> bool {
        false
    }

    fn lazy_import_context(&self) -> Option<LazyImportContext> {
        None
    }

    fn in_sync_comprehension(&self) -> bool {
        false
    }

    fn in_class_body_comprehension(&self) -> bool {
        false
    }

    fn in_generator_context(&self) -> bool {
        false
    }

    fn in_notebook(&self) -> bool {
        false
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault_in(source: &str) -> Option<String> {
        parse("a.py", source, |_| ()).err().map(|error| error.to_string())
    }

    #[test]
    fn what_cpython_refuses_has_its_line() {
        for source in [
            "\ndef f(:\n",
            "\nprint 'a'",
            "x = 1\n  y = 2",
            "\nreturn 1",
            "def f():\n  await g()",
            "\nbreak",
            "\ndef f(a, a): pass",
            "\nx = 'open",
        ] {
            let fault = fault_in(source).unwrap_or_default();
            assert!(fault.starts_with("a.py:2:") && fault.contains("SyntaxError"), "{source:?}");
        }
    }

    #[test]
    fn what_cpython_takes_is_taken() {
        for source in [
            "async def f():\n  return [await x async for x in y]",
            "def f():\n  x = 1\n  def g():\n    nonlocal x\n    yield x",
            "def f(): return (await x for x in y)",
            "f = lambda: (yield)",
            "try: pass\nexcept A, B: pass",
            "type A[T] = list[T]\nprint(f'{a['b']}', t'{c}')",
        ] {
            assert_eq!(fault_in(source), None);
        }
    }

    #[test]
    fn a_tree_at_the_limit_fits_the_stack_and_a_deeper_one_is_refused() {
        let sum = |terms: usize| format!("x = 1{}", "+1".repeat(terms));
        let comprehension = format!("[{}x for x in y]", "-".repeat(DEEPEST - 10));

        assert_eq!(fault_in(&sum(DEEPEST - 10)), None);
        assert_eq!(fault_in(&comprehension), None);
        assert!(fault_in(&sum(DEEPEST)).unwrap().contains("deeper than the limit of 5000"));
    }
}
