//! All that one reading of a JavaScript or TypeScript file tells.
//!
//! The parser has no bound on its stack or its time, so it is a guest: `guests/javascript/survey`.
//! An interpreter runs it, since that needs no compile and no cache, and gives it nothing to call.

use crate::rules::error::{Error, Result};
use crate::rules::text::shorten;
use serde::Deserialize;
use std::ffi::CStr;
use std::sync::LazyLock;
use wasmi::{
    CompilationMode, Config, Engine, ExternType, Linker, Module, Store, StoreLimitsBuilder,
};

const GUEST: &[u8] = include_bytes!("../../builtin/js_survey.wasm");
pub const GUEST_VERSION: &str = include_str!("../../builtin/js_fingerprint.txt");
const MOST_CALLS_DEEP: usize = 20_000;
const LARGEST_MEMORY: usize = 256 << 20;
/// In instructions. Minified code takes about a quarter of this.
const FUEL_PER_BYTE: u64 = 2000;
/// Translating the parser's own code takes fuel too.
const BASE_FUEL: u64 = 50_000_000;

#[derive(Debug, Default)]
pub struct Survey {
    /// With a syntax error, nothing else is known.
    pub syntax_error: Option<Error>,
    /// Whether it has no function `run(input)`.
    pub lacks_entry: bool,
    pub starts_itself: bool,
    pub imports: Vec<Import>,
}

#[derive(Debug, Deserialize)]
pub struct Import {
    pub specifier: String,
    pub start: usize,
    pub end: usize,
    /// Whether loading the file is sure to load it too.
    pub is_certain: bool,
}

#[derive(Deserialize)]
struct Report {
    fault: Option<Fault>,
    imports: Vec<Import>,
    has_entry: bool,
    starts_itself: bool,
}

#[derive(Deserialize)]
struct Fault {
    message: String,
    at: usize,
}

impl Survey {
    pub fn of(file: &str, source: &str) -> Self {
        Self::with(file, source, ask_the_guest)
    }

    /// `ask` gives what [`ask_the_guest`] would.
    pub fn with(file: &str, source: &str, ask: impl FnOnce(&str) -> Option<String>) -> Self {
        read(file, source, ask)
            .unwrap_or_else(|error| Self { syntax_error: Some(error), ..Self::default() })
    }
}

fn read(file: &str, source: &str, ask: impl FnOnce(&str) -> Option<String>) -> Result<Survey> {
    let extension = file.rsplit('.').next().unwrap_or_default().to_lowercase();
    if extension == "json" {
        return Ok(Survey::default());
    }
    let answer = ask(&format!("{extension}\n{source}")).unwrap_or_default();
    let Ok(report) = serde_json::from_str::<Report>(&answer) else {
        return Err(Error::invalid(format!(
            "{file} is too deeply nested or too intricate to read"
        ))
        .with_help("split its deepest expression into several statements"));
    };
    if let Some(Fault { message, at }) = report.fault {
        let at = source.floor_char_boundary(at);
        return Err(Error::invalid(format!("SyntaxError: {}", shorten(&message, 300)))
            .at(file, source, at..source.ceil_char_boundary(at + 1))
            .with_help("correct that line"));
    }
    Ok(Survey {
        syntax_error: None,
        lacks_entry: !report.has_entry,
        starts_itself: report.starts_itself,
        imports: report.imports,
    })
}

/// The answer follows from the question and [`GUEST_VERSION`] alone. `None` if the guest gave up.
pub fn ask_the_guest(question: &str) -> Option<String> {
    run_the_guest(question).ok()
}

fn run_the_guest(text: &str) -> Result<String, Box<dyn std::error::Error>> {
    static MODULE: LazyLock<Module> = LazyLock::new(|| {
        let mut config = Config::default();
        config.consume_fuel(true).compilation_mode(CompilationMode::Lazy);
        config.set_max_recursion_depth(MOST_CALLS_DEEP).set_max_stack_height(16 << 20);
        Module::new(&Engine::new(&config), GUEST).expect("the built-in survey is a module")
    });
    let mut linker = Linker::new(MODULE.engine());
    // Its C library imports these, and calls one only to report a panic.
    for import in MODULE.imports() {
        if let ExternType::Func(signature) = import.ty() {
            let refuse =
                |_: wasmi::Caller<'_, _>, _: &_, _: &mut _| Err(wasmi::Error::new("a call"));
            linker.func_new(import.module(), import.name(), signature.clone(), refuse)?;
        }
    }
    let limits = StoreLimitsBuilder::new().memory_size(LARGEST_MEMORY).build();
    let mut store = Store::new(MODULE.engine(), limits);
    store.limiter(|limits| limits);
    store.set_fuel(BASE_FUEL + FUEL_PER_BYTE * text.len() as u64)?;
    let instance = linker.instantiate_and_start(&mut store, &MODULE)?;
    let memory = instance.get_memory(&store, "memory").ok_or("no memory")?;
    let reserve = instance.get_typed_func::<u32, u32>(&store, "subharness-reserve")?;
    let survey = instance.get_typed_func::<(u32, u32), u32>(&store, "subharness-survey")?;

    let size = u32::try_from(text.len())?;
    let address = reserve.call(&mut store, size)?;
    memory.write(&mut store, address as usize, text.as_bytes())?;
    let answer = survey.call(&mut store, (address, size))?;
    let answer = memory.data(&store).get(answer as usize..).ok_or("no answer")?;
    Ok(CStr::from_bytes_until_nul(answer)?.to_str()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault_in(file: &str, source: &str) -> String {
        Survey::of(file, source).syntax_error.map(|error| error.to_string()).unwrap_or_default()
    }

    #[test]
    fn a_syntax_error_has_its_line_and_types_are_one_only_in_javascript() {
        let typed = "// é\nconst a: number = 1;";

        assert!(fault_in("a.js", typed).starts_with("a.js:2:"), "{}", fault_in("a.js", typed));
        assert_eq!(fault_in("a.TS", typed), "");
        assert!(fault_in("a.js", "f(").starts_with("a.js:1:3: SyntaxError"));
    }

    #[test]
    fn a_file_that_would_exhaust_a_parser_is_refused() {
        let nested = |depth: usize| format!("x = {}{}", "[".repeat(depth), "]".repeat(depth));

        assert_eq!(fault_in("a.js", &nested(500)), "");
        for hostile in [nested(100_000), "!".repeat(100_000) + "a", "a<".repeat(3000) + "a"] {
            assert!(fault_in("a.ts", &hostile).contains("too deeply nested"), "{}", &hostile[..9]);
        }
    }

    #[test]
    fn a_run_that_was_always_called_still_is_and_any_other_script_is_a_main_program() {
        let is_called = |source: &str| !Survey::of("a.js", source).lacks_entry;

        for source in [
            "export async function run(input) {}",
            "const job = () => 1; export { job as run }",
            "export default (input) => input",
            "function run() {}",
            "import fs from 'node:fs'; function run() {}; run()",
            "import os from 'os'; export const run = () => 1; if (import.meta.main) run()",
            "exports.run = () => 1",
        ] {
            assert!(is_called(source), "{source}");
        }
        for source in [
            "console.log('export function run() {}')",
            "const run = { id: 1 }; console.log(run)",
            "async function run() { return process.argv }; run().catch(console.error)",
            "import { execSync } from 'child_process'; const run = execSync; const a = run('ls')",
            "function run() {}; module.exports = { run }; if (require.main === module) run()",
            "export default function main() {}; if (import.meta.main) main()",
        ] {
            assert!(!is_called(source), "{source}");
        }
    }

    #[test]
    fn an_import_is_certain_only_where_loading_the_file_makes_it() {
        let source = "
            import a from 'a'; import { B } from 'b'; import type { C } from 'c'; import 'd';
            const e: B = require(path.join(__dirname, 'e')); a('import f from \"f\"');
            try { require('g') } catch {}; const h = () => require('h'); await import(`i`);";

        let survey = Survey::of("a.ts", source);

        let found = survey.imports.iter().map(|one| (one.specifier.as_str(), one.is_certain));
        let certain = [("a", true), ("b", false), ("d", true), ("./e", true)];
        let possible = [("g", false), ("h", false), ("i", false)];
        assert_eq!(Vec::from_iter(found), [&certain[..], &possible[..]].concat());
    }
}
