//! The names that a file uses as values.

use oxc::ast::ast::*;
use oxc::ast_visit::{Visit, walk};
use std::collections::BTreeSet;

/// What a script could not use before the runtime had Node's own globals.
const NODE_GLOBALS: [&str; 6] =
    ["require", "module", "exports", "__dirname", "__filename", "Buffer"];

#[derive(Default)]
pub struct Usage<'a> {
    names: BTreeSet<&'a str>,
    pub needs_node: bool,
}

impl<'a> Usage<'a> {
    pub fn of(program: &Program<'a>) -> Self {
        let mut usage = Self::default();
        usage.visit_program(program);
        usage.needs_node |= NODE_GLOBALS.iter().any(|name| usage.names.contains(name));
        usage
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }
}

impl<'a> Visit<'a> for Usage<'a> {
    fn visit_identifier_reference(&mut self, identifier: &IdentifierReference<'a>) {
        self.names.insert(identifier.name.as_str());
    }

    fn visit_static_member_expression(&mut self, member: &StaticMemberExpression<'a>) {
        let is_of_process = member.object.is_specific_id("process");
        self.needs_node |= is_of_process && !matches!(member.property.name.as_str(), "env" | "cwd");
        walk::walk_static_member_expression(self, member);
    }

    fn visit_import_meta(&mut self, _: &ImportMeta) {
        self.needs_node = true;
    }

    // A name that is only exported may be a type's, and is no call of `run`.
    fn visit_export_specifier(&mut self, _: &ExportSpecifier<'a>) {}

    fn visit_ts_type(&mut self, _: &TSType<'a>) {}

    fn visit_ts_interface_declaration(&mut self, _: &TSInterfaceDeclaration<'a>) {}

    fn visit_ts_class_implements(&mut self, _: &TSClassImplements<'a>) {}
}
