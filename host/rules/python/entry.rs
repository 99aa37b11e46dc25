//! Whether a script has an entry function, `run(input)`, or is a main program.

use super::syntax::VERSION;
use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Alias, CmpOp, Expr, Parameters, Stmt};
use ruff_python_stdlib::sys::is_known_standard_library;

const ENTRY: &str = "run";

/// Whether this is `__name__ == "__main__"`, either way round.
pub(super) fn is_main_guard(test: &Expr) -> bool {
    let Expr::Compare(comparison) = test else { return false };
    let ([CmpOp::Eq], [right]) = (&*comparison.ops, &*comparison.comparators) else { return false };
    match (&*comparison.left, right) {
        (Expr::Name(name), Expr::StringLiteral(text))
        | (Expr::StringLiteral(text), Expr::Name(name)) => {
            name.id == "__name__" && text.value.to_str() == "__main__"
        }
        _ => false,
    }
}

/// Whether it has a main guard, or calls `main` or `run` at its top level.
pub(super) fn starts_itself(statements: &[Stmt]) -> bool {
    statements.iter().any(|statement| match statement {
        Stmt::If(guard) => is_main_guard(&guard.test),
        Stmt::Expr(alone) => is_start(&alone.value),
        _ => false,
    })
}

fn is_start(expression: &Expr) -> bool {
    let Expr::Call(call) = expression else { return false };
    let name = call.func.as_name_expr().map(|name| name.id.as_str());
    matches!(name, Some("main" | ENTRY)) || call.arguments.args.iter().any(is_start)
}

/// A `run` that the script defines is its entry if it can take the input. So is a function that
/// it assigns to that name. Any other `run` is its entry only if the script has no use for it.
pub(super) fn has_entry(statements: &[Stmt]) -> bool {
    let mut search = Search::default();
    search.visit_body(statements);
    search.is_defined || (search.is_bound && !search.is_used)
}

#[derive(Default)]
struct Search {
    is_defined: bool,
    is_bound: bool,
    is_used: bool,
    /// Inside a function, a class or a main guard, a name that is bound is no entry.
    is_nested: bool,
}

fn takes_one_argument(parameters: &Parameters) -> bool {
    let mut positional = parameters.posonlyargs.iter().chain(&parameters.args);
    let has_room = positional.next().is_some() || parameters.vararg.is_some();
    let mut others = positional.chain(&parameters.kwonlyargs);
    has_room && others.all(|parameter| parameter.default.is_some())
}

fn is_entry(expression: &Expr) -> bool {
    expression.as_name_expr().is_some_and(|name| name.id == ENTRY)
}

/// As far as can be told, and but for the `run` of `subprocess`.
fn is_surely_a_function(value: &Expr) -> bool {
    match value {
        Expr::Lambda(_) | Expr::Name(_) => true,
        Expr::Attribute(attribute) => {
            attribute.value.as_name_expr().is_none_or(|owner| owner.id != "subprocess")
        }
        Expr::Call(call) => match &*call.func {
            Expr::Attribute(method) if method.attr.as_str() != "partial" => false,
            _ => call.arguments.args.first().is_none_or(is_surely_a_function),
        },
        _ => false,
    }
}

impl Search {
    fn add_binding(&mut self, statement: &Stmt) {
        match statement {
            Stmt::FunctionDef(function) if function.name.as_str() == ENTRY => {
                self.is_defined |= takes_one_argument(&function.parameters);
                // A decorator can change what it takes.
                self.is_bound |= !function.decorator_list.is_empty();
            }
            Stmt::ClassDef(class) => self.is_bound |= class.name.as_str() == ENTRY,
            Stmt::Assign(assignment) if assignment.targets.iter().any(is_entry) => {
                self.is_defined |= is_surely_a_function(&assignment.value);
                self.is_bound = true;
            }
            Stmt::AnnAssign(assignment) => self.is_bound |= is_entry(&assignment.target),
            Stmt::ImportFrom(import) => {
                let module = import.module.as_ref().map_or("", |module| module.as_str());
                // Nobody means the `run` of `subprocess` or `asyncio` as an entry.
                let is_standard = is_known_standard_library(VERSION.minor, module);
                let binds_it = |alias: &Alias| match &alias.asname {
                    Some(name) => name.as_str() == ENTRY,
                    None => alias.name.as_str() == ENTRY && !is_standard,
                };
                self.is_bound |= import.names.iter().any(binds_it);
            }
            _ => {}
        }
    }
}

impl Visitor<'_> for Search {
    fn visit_stmt(&mut self, statement: &Stmt) {
        let was_nested = self.is_nested;
        if !was_nested {
            self.add_binding(statement);
        }
        self.is_nested |= match statement {
            Stmt::FunctionDef(_) | Stmt::ClassDef(_) => true,
            Stmt::If(guard) => is_main_guard(&guard.test) && guard.elif_else_clauses.is_empty(),
            _ => false,
        };
        walk_stmt(self, statement);
        self.is_nested = was_nested;
    }

    fn visit_expr(&mut self, expression: &Expr) {
        if let Expr::Name(name) = expression {
            self.is_used |= name.id == ENTRY && name.ctx.is_load();
        }
        walk_expr(self, expression);
    }
}

#[cfg(test)]
mod tests {
    use super::super::syntax::parse;
    use super::*;

    #[test]
    fn a_run_that_can_take_the_input_is_the_entry() {
        for source in [
            "def run(input): pass",
            "async def run(input, more=1, *, last=2): pass",
            "def run(*all): pass\nif __name__ == '__main__': run(1)",
            "if True:\n  def run(input): pass",
            "run = lambda n: run(n - 1)",
            "run = make()\nrun.__doc__ = ''",
            "run = functools.partial(work, size=1)\nif __name__ == '__main__': run(1)",
            "from json import dumps as run",
            "from helper import run",
        ] {
            assert!(parse("a.py", source, has_entry).unwrap(), "{source}");
        }
    }

    #[test]
    fn any_other_use_of_the_name_leaves_a_main_program() {
        for source in [
            "print(1)",
            "def run(): pass",
            "def run(command, folder): pass",
            "class Job:\n  def run(self): pass",
            "from subprocess import run",
            "from helper import run\nrun()",
            "run = paragraph.add_run()\nrun.bold = True",
            "run = partial(subprocess.run, check=True)\nrun(['ls'])",
            "for run in runs: pass",
            "if '__main__' == __name__:\n  def run(input): pass",
        ] {
            assert!(!parse("a.py", source, has_entry).unwrap(), "{source}");
        }
    }
}
