//! What a file imports or requires, wherever that is written out.

use crate::usage::Usage;
use oxc::ast::ast::*;
use oxc::ast_visit::{Visit, walk};
use oxc::span::GetSpan;
use oxc::syntax::scope::ScopeFlags;
use serde::Serialize;

/// All that a script could import before the runtime had Node's modules.
const FIRST_MODULES: [&str; 5] = ["subharness", "fs", "fs/promises", "path", "process"];

#[derive(Serialize)]
pub struct Import {
    specifier: String,
    start: u32,
    end: u32,
    /// Whether loading the file is sure to load it too.
    is_certain: bool,
}

impl Import {
    pub fn needs_no_node(&self) -> bool {
        !self.is_certain || FIRST_MODULES.contains(&self.specifier.trim_start_matches("node:"))
    }
}

pub fn of<'a>(program: &Program<'a>, usage: &Usage<'a>) -> Vec<Import> {
    let is_typescript = program.source_type.is_typescript();
    let mut search = Search { usage, is_typescript, is_certain: true, found: Vec::new() };
    search.visit_program(program);
    search.found
}

struct Search<'a, 'b> {
    usage: &'b Usage<'a>,
    is_typescript: bool,
    is_certain: bool,
    found: Vec<Import>,
}

/// A plain string, or one that is put together from `__dirname` and such strings.
fn constant(expression: &Expression<'_>) -> Option<String> {
    match expression {
        Expression::StringLiteral(text) => Some(text.value.to_string()),
        Expression::Identifier(name) if name.name == "__dirname" => Some(".".into()),
        Expression::TemplateLiteral(template) => {
            let mut text = String::new();
            for (number, part) in template.quasis.iter().enumerate() {
                text += part.value.cooked?.as_str();
                if let Some(inserted) = template.expressions.get(number) {
                    text += &constant(inserted)?;
                }
            }
            Some(text)
        }
        Expression::BinaryExpression(sum) if sum.operator == BinaryOperator::Addition => {
            Some(constant(&sum.left)? + &constant(&sum.right)?)
        }
        Expression::CallExpression(call)
            if matches!(call.callee_name(), Some("join" | "resolve")) =>
        {
            if !call.arguments.first()?.as_expression()?.is_specific_id("__dirname") {
                return None;
            }
            let mut parts = Vec::new();
            for argument in &call.arguments {
                parts.push(constant(argument.as_expression()?)?);
            }
            Some(parts.join("/"))
        }
        _ => None,
    }
}

impl Search<'_, '_> {
    fn add(&mut self, specifier: String, span: Span, is_certain: bool) {
        self.found.push(Import { specifier, start: span.start, end: span.end, is_certain });
    }

    fn add_literal(&mut self, source: &StringLiteral<'_>, is_certain: bool) {
        self.add(source.value.to_string(), source.span, is_certain);
    }

    fn perhaps(&mut self, walk: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.is_certain, false);
        walk(self);
        self.is_certain = outer;
    }
}

impl<'a> Visit<'a> for Search<'a, '_> {
    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        if import.import_kind.is_type() {
            return;
        }
        // TypeScript drops an import whose names are used only as types.
        let is_kept = match &import.specifiers {
            Some(names) if self.is_typescript => {
                names.iter().any(|name| self.usage.has(&name.local().name))
            }
            _ => true,
        };
        self.add_literal(&import.source, is_kept);
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        if !export.export_kind.is_type() {
            self.add_literal(&export.source, !self.is_typescript);
        }
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        if !export.export_kind.is_type() {
            self.add_literal(&export.source, true);
        }
    }

    fn visit_ts_external_module_reference(&mut self, required: &TSExternalModuleReference<'a>) {
        self.add_literal(&required.expression, false);
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        if let Some(specifier) = constant(&import.source) {
            self.add(specifier, import.source.span(), false);
        }
        walk::walk_import_expression(self, import);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        let is_require = match &call.callee {
            Expression::CallExpression(maker) => maker.callee_name() == Some("createRequire"),
            callee => callee.is_specific_id("require"),
        };
        if is_require
            && let Some(argument) = call.arguments.first().and_then(Argument::as_expression)
            && let Some(specifier) = constant(argument)
        {
            self.add(specifier, argument.span(), self.is_certain);
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_statement(&mut self, statement: &Statement<'a>) {
        let is_plain = statement.is_module_declaration()
            || matches!(
                statement,
                Statement::VariableDeclaration(_) | Statement::ExpressionStatement(_)
            );
        if is_plain {
            walk::walk_statement(self, statement);
        } else {
            self.perhaps(|search| walk::walk_statement(search, statement));
        }
    }

    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.perhaps(|search| walk::walk_function(search, function, flags));
    }

    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match expression {
            Expression::ArrowFunctionExpression(_)
            | Expression::ClassExpression(_)
            | Expression::ConditionalExpression(_)
            | Expression::LogicalExpression(_) => {
                self.perhaps(|search| walk::walk_expression(search, expression));
            }
            _ => walk::walk_expression(self, expression),
        }
    }
}
