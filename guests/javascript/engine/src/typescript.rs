//! TypeScript to JavaScript, through Oxc. Types are not checked.

use crate::values::{Json, Text};
use oxc::allocator::Allocator;
use oxc::codegen::{Codegen, CodegenOptions};
use oxc::diagnostics::OxcDiagnostic;
use oxc::parser::{ParseOptions, Parser};
use oxc::semantic::SemanticBuilder;
use oxc::span::SourceType;
use oxc::transformer::{Module, TransformOptions, Transformer};
use rquickjs::{Ctx, Exception, Result};
use serde::Serialize;
use std::path::Path;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Transpiled {
    code: String,
    /// A line and column of `code`, and then those of the source, all from 0.
    positions: Vec<[u32; 4]>,
    is_module: bool,
    /// The names that it uses and does not declare.
    globals: Vec<String>,
}

pub fn transpile(ctx: Ctx<'_>, file: String, source: Text) -> Result<Json<Transpiled>> {
    transpiled(&file, &source.0).map(Json).map_err(|why| Exception::throw_syntax(&ctx, &why))
}

fn transpiled(file: &str, source: &str) -> std::result::Result<Transpiled, String> {
    let refuse = |faults: &[OxcDiagnostic]| match faults.first() {
        Some(fault) => Err(format!("{file}: {}", fault.message)),
        None => Ok(()),
    };
    let allocator = Allocator::default();
    let path = Path::new(file);
    let source_type =
        SourceType::from_path(path).unwrap_or(SourceType::ts().with_unambiguous(true));
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    let parsed = Parser::new(&allocator, source, source_type).with_options(options).parse();
    refuse(&parsed.diagnostics)?;
    let mut program = parsed.program;
    let is_module = program.source_type.is_module();
    if has_decorators(&program) {
        return Err(format!("{file} has decorators, which subharness does not support"));
    }

    let scoping =
        SemanticBuilder::new().with_enum_eval(true).build(&program).semantic.into_scoping();
    let globals =
        scoping.root_unresolved_references().keys().map(|name| name.to_string()).collect();
    let mut options = TransformOptions::default();
    // With this, `import x = require()` and `export =` become CommonJS, and nothing else changes.
    options.env.module = if is_module { Module::Preserve } else { Module::CommonJS };
    let transformer = Transformer::new(&allocator, path, &options);
    refuse(&transformer.build_with_scoping(scoping, &mut program).diagnostics)?;

    let options =
        CodegenOptions { source_map_path: Some(path.into()), ..CodegenOptions::default() };
    let printed = Codegen::new().with_options(options).build(&program);
    let mut positions = Vec::new();
    for token in printed.map.iter().flat_map(|map| map.get_tokens()) {
        let here = [token.get_dst_line(), token.get_dst_col()];
        positions.push([here[0], here[1], token.get_src_line(), token.get_src_col()]);
    }
    Ok(Transpiled { code: printed.code, positions, is_module, globals })
}

/// They have two meanings, of which a tsconfig.json picks one.
fn has_decorators(program: &oxc::ast::ast::Program<'_>) -> bool {
    use oxc::ast_visit::Visit;
    struct Search(bool);
    impl<'a> Visit<'a> for Search {
        fn visit_decorator(&mut self, _: &oxc::ast::ast::Decorator<'a>) {
            self.0 = true;
        }
    }
    let mut search = Search(false);
    search.visit_program(program);
    search.0
}
