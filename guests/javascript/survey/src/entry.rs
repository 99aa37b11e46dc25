//! Whether a script has an entry function, `run(input)`, or is a main program.

use crate::usage::Usage;
use oxc::ast::ast::*;
use oxc::span::GetSpan;

const ENTRY: &str = "run";
const MAIN_GUARDS: [&str; 3] = ["require.main", "import.meta", "process.argv[1]"];

#[derive(Default)]
pub struct Entry {
    /// At its top level, as what may be a function.
    is_declared: bool,
    is_exported: bool,
    is_exported_as_commonjs: bool,
    has_default_export: bool,
    is_used: bool,
    pub has_main_guard: bool,
    /// Whether its top level calls `main` or `run`, with no guard.
    pub starts_at_once: bool,
}

fn may_be_a_function(value: &Expression<'_>) -> bool {
    let value = value.get_inner_expression();
    !value.is_literal()
        && !matches!(
            value,
            Expression::ArrayExpression(_)
                | Expression::ObjectExpression(_)
                | Expression::TemplateLiteral(_)
                | Expression::ClassExpression(_)
                | Expression::NewExpression(_)
        )
}

fn declares_entry(declaration: &Declaration<'_>) -> bool {
    match declaration {
        Declaration::FunctionDeclaration(function) => {
            function.name().is_some_and(|name| name == ENTRY)
        }
        Declaration::VariableDeclaration(variables) => {
            variables.declarations.iter().any(|variable| {
                variable.id.get_binding_identifiers().iter().any(|bound| bound.name == ENTRY)
                    && variable.init.as_ref().is_none_or(may_be_a_function)
            })
        }
        _ => false,
    }
}

/// Such as `await main()`, `run().catch(…)` or `console.log(run())`.
fn is_start(expression: &Expression<'_>) -> bool {
    match expression.get_inner_expression() {
        Expression::AwaitExpression(awaited) => is_start(&awaited.argument),
        Expression::UnaryExpression(unary) => is_start(&unary.argument),
        Expression::AssignmentExpression(assignment) => is_start(&assignment.right),
        Expression::StaticMemberExpression(member) => is_start(&member.object),
        Expression::CallExpression(call) => {
            call.callee.is_specific_id("main")
                || call.callee.is_specific_id(ENTRY)
                || is_start(&call.callee)
                || call.arguments.iter().filter_map(Argument::as_expression).any(is_start)
        }
        _ => false,
    }
}

/// Such as `exports.run = …` or `module.exports = { run }`.
fn is_commonjs_export(expression: &Expression<'_>, source: &str) -> bool {
    let Expression::AssignmentExpression(assignment) = expression else { return false };
    match (assignment.left.span().source_text(source), &assignment.right) {
        ("exports.run" | "module.exports.run", _) => true,
        ("module.exports", Expression::ObjectExpression(object)) => {
            let mut properties = object.properties.iter().filter_map(|one| one.as_property());
            properties.any(|property| property.key.is_specific_static_name(ENTRY))
        }
        _ => false,
    }
}

impl Entry {
    pub fn of(program: &Program<'_>, usage: &Usage<'_>) -> Self {
        let mut entry = Self { is_used: usage.has(ENTRY), ..Self::default() };
        for statement in &program.body {
            entry.add(statement, program.source_text);
        }
        entry
    }

    fn add(&mut self, statement: &Statement<'_>, source: &str) {
        match statement {
            Statement::ExportDeclaration(export) => {
                self.is_exported |= declares_entry(&export.declaration);
            }
            Statement::ExportNamedDeclaration(export) => self.add_names(&export.specifiers),
            Statement::ExportFromDeclaration(export) => self.add_names(&export.specifiers),
            Statement::ExportDefaultDeclaration(export) => {
                self.has_default_export |= match &export.declaration {
                    ExportDefaultDeclarationKind::FunctionDeclaration(_) => true,
                    other => other.as_expression().is_some_and(may_be_a_function),
                };
            }
            Statement::IfStatement(guard) => {
                let test = guard.test.span().source_text(source);
                self.has_main_guard |= MAIN_GUARDS.iter().any(|sign| test.contains(sign));
            }
            Statement::TryStatement(attempt) => {
                for inner in &attempt.block.body {
                    if let Statement::ExpressionStatement(alone) = inner {
                        self.starts_at_once |= is_start(&alone.expression);
                    }
                }
            }
            Statement::ExpressionStatement(alone) => {
                self.starts_at_once |= is_start(&alone.expression);
                self.is_exported_as_commonjs |= is_commonjs_export(&alone.expression, source);
            }
            _ => self.is_declared |= statement.as_declaration().is_some_and(declares_entry),
        }
    }

    fn add_names(&mut self, names: &[ExportSpecifier<'_>]) {
        self.is_exported |= names.iter().any(|name| name.exported.name() == ENTRY);
    }

    /// A script that needs nothing of Node's was always called by any `run` that it has, and still
    /// is. Any other is called only if it leaves that to its caller.
    pub fn is_called(&self, ran_without_node: bool) -> bool {
        if ran_without_node {
            return self.is_exported || self.is_declared || self.has_default_export;
        }
        if self.starts_at_once {
            return false;
        }
        let is_offered = self.has_default_export || self.is_exported_as_commonjs;
        self.is_exported
            || (self.is_declared && !self.is_used)
            || (is_offered && !self.has_main_guard)
    }
}
