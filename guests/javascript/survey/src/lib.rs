//! Reads a JavaScript or TypeScript file without running it. A parser can be made to overflow its
//! stack or to take for ever, so the host runs this one as a guest.

mod entry;
#[allow(unsafe_code)]
mod exports;
mod imports;
mod usage;

use oxc::allocator::Allocator;
use oxc::parser::{ParseOptions, Parser};
use oxc::span::SourceType;
use serde::Serialize;

/// The host has the same type.
#[derive(Default, Serialize)]
struct Survey {
    fault: Option<Fault>,
    imports: Vec<imports::Import>,
    has_entry: bool,
    starts_itself: bool,
}

#[derive(Serialize)]
struct Fault {
    message: String,
    at: usize,
}

fn survey(extension: &str, source: &str) -> Survey {
    let source_type = match extension {
        "ts" => SourceType::ts().with_unambiguous(true),
        "mts" => SourceType::ts().with_module(true),
        "cts" | "cjs" => SourceType::from_extension(extension).unwrap_or_default(),
        "mjs" => SourceType::mjs(),
        _ => SourceType::unambiguous(),
    };
    let options = ParseOptions {
        allow_return_outside_function: true,
        preserve_parens: false,
        ..ParseOptions::default()
    };
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, source, source_type).with_options(options).parse();
    if let Some(fault) = parsed.diagnostics.first() {
        let labels = || fault.labels.iter();
        let label = labels().find(|label| label.primary()).or(labels().next());
        let at = label.map_or(0, |label| label.offset() as usize);
        let fault = Some(Fault { message: fault.message.to_string(), at });
        return Survey { fault, ..Survey::default() };
    }
    let usage = usage::Usage::of(&parsed.program);
    let imports = imports::of(&parsed.program, &usage);
    let entry = entry::Entry::of(&parsed.program, &usage);
    let ran_without_node = matches!(extension, "js" | "mjs")
        && !usage.needs_node
        && imports.iter().all(imports::Import::needs_no_node);
    Survey {
        fault: None,
        has_entry: entry.is_called(ran_without_node),
        starts_itself: entry.has_main_guard || entry.starts_at_once,
        imports,
    }
}
