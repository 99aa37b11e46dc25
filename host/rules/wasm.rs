//! What can be read off a component without compiling it.

use super::bundle::Bundle;
use super::error::{Error, Result};
use super::script::Script;
use std::fmt;
use std::ops::Range;
use wasm_encoder::{Component, ComponentSection, CustomSection};
use wasmparser::{BinaryReaderError, CustomSectionReader, Encoding, Parser, Payload};

/// The first bytes of every component and core module.
pub const MAGIC: &[u8] = b"\0asm";
const ELF_MAGIC: &[u8] = b"\x7fELF";
const MANIFEST_SECTION: &str = "subharness-manifest";
const SCRIPT_SECTION: &str = "subharness-script";
const BUNDLE_SECTION: &str = "subharness-bundle";
const DEEPEST: usize = 16;
/// The most nested modules and components, the most imports, and the most exports.
const MOST_PARTS: usize = 1000;

/// A component's outermost names, and where its manifest is.
#[derive(Debug, Default)]
pub struct Outline {
    /// For a core module, the modules that it imports from.
    pub imports: Vec<String>,
    /// For a core module, only `_start`, if it has that.
    pub exports: Vec<String>,
    pub manifest: Option<ManifestSection>,
    /// Where the bytes for [`Script::decode`] are.
    pub script: Option<Range<usize>>,
    /// Empty for all but a script with siblings or packages.
    pub bundle: Bundle,
    pub is_module: bool,
}

/// Where a manifest is in a program's bytes.
#[derive(Debug)]
pub struct ManifestSection {
    /// The section with its header.
    whole: Range<usize>,
    pub text: Range<usize>,
}

/// A script as an otherwise empty component, so that it is packed, stored and shared like any
/// program.
pub fn wrap(script: &Script<'_>, bundle: &Bundle) -> Vec<u8> {
    let mut bytes = Component::HEADER.to_vec();
    append_section(&mut bytes, SCRIPT_SECTION, script.encode().as_bytes());
    if *bundle != Bundle::default() {
        append_section(&mut bytes, BUNDLE_SECTION, bundle.encode().as_bytes());
    }
    bytes
}

fn append_section(component: &mut Vec<u8>, name: &str, data: &[u8]) {
    CustomSection { name: name.into(), data: data.into() }.append_to_component(component);
}

impl Outline {
    /// `name` is what an error calls the bytes.
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::parse(bytes).map_err(|problem| {
            let error = Error::invalid(format!("{name} {problem}")).with_help(
                "a program is a .py, .js, .ts or .sh script, or a component such as `cargo build --target \
                 wasm32-wasip2` gives; build or copy it again",
            );
            match problem {
                Problem::Damaged(why) => error.with_source(why),
                _ => error,
            }
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self, Problem> {
        check_magic(bytes)?;
        let mut outline = Self::default();
        // The parser gives a `Version` at the start of each module or component and an `End` after
        // it, so the sections of the outermost one are those at depth 1.
        let mut depth = 0;
        let mut parts = 0;
        // A section's range leaves out its header, which starts where the section before it ends.
        let mut section_start = Component::HEADER.len();
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { encoding, .. } => {
                    if depth == 0 && encoding == Encoding::Module {
                        outline.is_module = true;
                    }
                    depth += 1;
                    parts += 1;
                }
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                payload => {
                    let section = payload.as_section();
                    outline.add_section(payload, section_start)?;
                    if let Some((_, range)) = section {
                        section_start = range.end;
                    }
                }
            }
            if depth > DEEPEST {
                return Err(Problem::TooDeep);
            }
            if parts.max(outline.imports.len()).max(outline.exports.len()) > MOST_PARTS {
                return Err(Problem::TooManyParts);
            }
        }
        outline.check_script(bytes, parts)?;
        Ok(outline)
    }

    /// Takes at most one name over the limit, which is enough to refuse the file.
    fn add_section(&mut self, payload: Payload<'_>, start: usize) -> Result<(), Problem> {
        match payload {
            Payload::CustomSection(section) => self.add_custom_section(&section, start)?,
            Payload::ComponentImportSection(imports) => {
                for import in imports.into_iter().take(MOST_PARTS + 1) {
                    self.imports.push(import?.name.name.to_owned());
                }
            }
            Payload::ComponentExportSection(exports) => {
                for export in exports.into_iter().take(MOST_PARTS + 1) {
                    self.exports.push(export?.name.name.to_owned());
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let module = import?.module;
                    if self.imports.len() <= MOST_PARTS
                        && !self.imports.iter().any(|seen| seen == module)
                    {
                        self.imports.push(module.to_owned());
                    }
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    if export?.name == "_start" {
                        self.exports = vec!["_start".into()];
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add_custom_section(
        &mut self,
        section: &CustomSectionReader<'_>,
        start: usize,
    ) -> Result<(), Problem> {
        let data = section.data_offset()..section.range().end;
        match section.name() {
            MANIFEST_SECTION if self.manifest.is_none() => {
                self.manifest = Some(ManifestSection { whole: start..data.end, text: data });
            }
            SCRIPT_SECTION if self.script.is_none() => self.script = Some(data),
            BUNDLE_SECTION if self.script.is_none() => return Err(Problem::BadScript),
            BUNDLE_SECTION if self.bundle == Bundle::default() => {
                self.bundle = Bundle::decode(section.data()).ok_or(Problem::BadScript)?;
            }
            MANIFEST_SECTION | SCRIPT_SECTION | BUNDLE_SECTION => {
                return Err(Problem::RepeatedSection);
            }
            _ => {}
        }
        Ok(())
    }

    fn check_script(&self, bytes: &[u8], parts: usize) -> Result<(), Problem> {
        let Some(section) = self.script.clone() else { return Ok(()) };
        // Code beside a script would be shown on no card and never run.
        let is_alone =
            parts == 1 && !self.is_module && self.imports.is_empty() && self.exports.is_empty();
        if !is_alone || Script::decode(&bytes[section]).is_none() {
            return Err(Problem::BadScript);
        }
        Ok(())
    }

    /// The bytes before and after the manifest's section.
    pub fn code<'a>(&self, bytes: &'a [u8]) -> [&'a [u8]; 2] {
        match &self.manifest {
            Some(section) => [&bytes[..section.whole.start], &bytes[section.whole.end..]],
            None => [bytes, &[]],
        }
    }

    /// The component with this manifest in place of any that it had.
    pub fn pack(&self, bytes: &[u8], manifest: &[u8]) -> Vec<u8> {
        let mut packed = self.code(bytes).concat();
        append_section(&mut packed, MANIFEST_SECTION, manifest);
        packed
    }
}

fn check_magic(bytes: &[u8]) -> Result<(), Problem> {
    if bytes.starts_with(MAGIC) {
        Ok(())
    } else if bytes.is_empty() {
        Err(Problem::Empty)
    } else if bytes.starts_with(ELF_MAGIC) {
        Err(Problem::Native)
    } else {
        Err(Problem::NotWasm)
    }
}

/// Why some bytes are not a program. It shows as the rest of a sentence that begins with a name.
enum Problem {
    Empty,
    Native,
    NotWasm,
    Damaged(BinaryReaderError),
    TooDeep,
    TooManyParts,
    RepeatedSection,
    BadScript,
}

impl From<BinaryReaderError> for Problem {
    fn from(why: BinaryReaderError) -> Self {
        Self::Damaged(why)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "is empty"),
            Self::Native => write!(f, "is native or precompiled code, which is never accepted"),
            Self::NotWasm => write!(f, "is not a WebAssembly component"),
            Self::Damaged(why) => {
                write!(f, "is cut short or damaged: {} at byte {}", why.message(), why.offset())
            }
            Self::TooDeep => write!(f, "nests components deeper than the limit of {DEEPEST}"),
            Self::TooManyParts => {
                write!(f, "has more than the limit of {MOST_PARTS} modules, imports or exports")
            }
            Self::RepeatedSection => write!(f, "holds two manifests or two scripts"),
            Self::BadScript => write!(f, "holds a script that is damaged, or has code beside it"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(text: &str) -> Result<Outline> {
        Outline::read("f", &wat::parse_str(text).unwrap())
    }

    fn refusal(bytes: &[u8]) -> String {
        Outline::read("f", bytes).unwrap_err().to_string()
    }

    fn with_section(text: &str, name: &str, data: &str) -> Vec<u8> {
        let mut bytes = wat::parse_str(text).unwrap();
        append_section(&mut bytes, name, data.as_bytes());
        bytes
    }

    #[test]
    fn what_is_not_a_whole_component_is_named_for_what_it_is() {
        let whole = with_section("(component)", "other", "data");

        assert!(Outline::read("f", &whole).is_ok());
        assert!(refusal(&whole[..whole.len() - 1]).starts_with("f is cut short or damaged: "));
        assert_eq!(refusal(b""), "f is empty");
        assert_eq!(refusal(b"\x7fELF"), "f is native or precompiled code, which is never accepted");
        assert_eq!(refusal(b"(component)"), "f is not a WebAssembly component");
    }

    #[test]
    fn only_the_outermost_names_of_a_component_are_listed() {
        let text = r#"(component
            (import "outer" (func))
            (component (import "inner" (func)))
            (core module (import "core" "f" (func)))
            (export "run" (func 0)))"#;

        let outline = outline(text).unwrap();

        assert_eq!(outline.imports, ["outer"]);
        assert_eq!(outline.exports, ["run"]);
        assert!(!outline.is_module);
    }

    #[test]
    fn a_core_module_lists_the_modules_that_it_imports_from_and_its_start() {
        let text = r#"(module
            (import "wasi" "a" (func))
            (import "wasi" "b" (func))
            (func (export "_start") (export "other")))"#;

        let outline = outline(text).unwrap();

        assert_eq!(outline.imports, ["wasi"]);
        assert_eq!(outline.exports, ["_start"]);
        assert!(outline.is_module);
    }

    #[test]
    fn nesting_and_parts_are_refused_one_past_their_limits() {
        let nested = |depth: usize| outline(&("(component ".repeat(depth) + &")".repeat(depth)));
        let modules =
            |count: usize| outline(&format!("(component {})", "(core module)".repeat(count)));

        assert!(nested(DEEPEST).is_ok());
        assert!(nested(DEEPEST + 1).unwrap_err().message().contains("deeper than the limit"));
        assert!(modules(MOST_PARTS - 1).is_ok());
        assert!(modules(MOST_PARTS).unwrap_err().message().contains("more than the limit"));
    }

    #[test]
    fn packing_replaces_the_manifest_and_keeps_every_other_section() {
        let code = "(component (core module))";
        let mut bytes = with_section(code, MANIFEST_SECTION, "old");
        append_section(&mut bytes, "other", b"data");
        let mut expected = with_section(code, "other", "data");
        append_section(&mut expected, MANIFEST_SECTION, b"new");

        assert_eq!(Outline::read("f", &bytes).unwrap().pack(&bytes, b"new"), expected);

        append_section(&mut bytes, MANIFEST_SECTION, b"second");
        assert_eq!(refusal(&bytes), "f holds two manifests or two scripts");
    }

    #[test]
    fn a_script_must_be_whole_and_alone() {
        let script = "python\na.py\npass";
        let alone = with_section("(component)", SCRIPT_SECTION, script);
        let beside_code = with_section("(component (core module))", SCRIPT_SECTION, script);
        let damaged = with_section("(component)", SCRIPT_SECTION, "python");

        assert!(Outline::read("f", &alone).unwrap().script.is_some());
        for bytes in [beside_code, damaged] {
            assert_eq!(refusal(&bytes), "f holds a script that is damaged, or has code beside it");
        }
    }
}
