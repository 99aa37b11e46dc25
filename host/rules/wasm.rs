//! What can be read off a component without compiling it.

use super::error::{Error, Result};
use super::script::Script;
use std::ops::Range;
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Encoding, Parser, Payload};

const MANIFEST_SECTION: &str = "subharness-manifest";
const SCRIPT_SECTION: &str = "subharness-script";
const DEEPEST: usize = 16;
const MOST_PARTS: usize = 1000;

/// A component's outermost names, and where its manifest is.
#[derive(Debug, Default)]
pub struct Outline {
    /// For a core module, the modules that it imports from.
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    /// The manifest's whole section, and its text.
    pub manifest: Option<(Range<usize>, Range<usize>)>,
    pub script: Option<Range<usize>>,
    pub is_module: bool,
}

/// A script as an otherwise empty component, so that it is packed, stored and shared like any program.
pub fn wrap(script: &Script<'_>) -> Vec<u8> {
    let mut bytes = wasm_encoder::Component::HEADER.to_vec();
    CustomSection { name: SCRIPT_SECTION.into(), data: script.encode().as_bytes().into() }
        .append_to_component(&mut bytes);
    bytes
}

impl Outline {
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        const BUILD: &str = "a program is a .py or .js script, or a component such as `cargo build --target wasm32-wasip2` gives; build or copy it again";
        let fault = match bytes {
            [] => "is empty".to_owned(),
            [0x7f, b'E', b'L', b'F', ..] => {
                "is native or precompiled code, which is never accepted".to_owned()
            }
            [0, b'a', b's', b'm', ..] => match Self::walk(bytes) {
                Ok(outline) => return Ok(outline),
                Err(fault) => fault,
            },
            _ => "is not a WebAssembly component".to_owned(),
        };
        Err(Error::invalid(format!("{name} {fault}")).with_help(BUILD))
    }

    fn walk(bytes: &[u8]) -> Result<Self, String> {
        let damaged = |error: wasmparser::BinaryReaderError| {
            format!("is cut short or damaged: {} at byte {}", error.message(), error.offset())
        };
        let (mut outline, mut depth, mut parts, mut section_start) = (Self::default(), 0, 0, 8);
        for payload in Parser::new(0).parse_all(bytes) {
            let payload = payload.map_err(damaged)?;
            let end = payload.as_section().filter(|_| depth == 1).map(|(_, range)| range.end);
            match payload {
                Payload::Version { encoding, .. } => {
                    outline.is_module |= depth == 0 && encoding == Encoding::Module;
                    (depth, parts) = (depth + 1, parts + 1);
                }
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                Payload::CustomSection(section) => {
                    let data = section.data_offset()..section.range().end;
                    let is_second = match section.name() {
                        MANIFEST_SECTION => {
                            outline.manifest.replace((section_start..data.end, data)).is_some()
                        }
                        SCRIPT_SECTION => outline.script.replace(data).is_some(),
                        _ => false,
                    };
                    if is_second {
                        return Err("holds two manifests or two scripts".into());
                    }
                }
                payload => outline.take_names(payload).map_err(damaged)?,
            }
            section_start = end.unwrap_or(section_start);
            if depth > DEEPEST {
                return Err(format!("nests components deeper than the limit of {DEEPEST}"));
            }
            if parts.max(outline.imports.len()).max(outline.exports.len()) > MOST_PARTS {
                return Err(format!(
                    "has more than the limit of {MOST_PARTS} modules, imports or exports"
                ));
            }
        }
        // Code beside a script would be shown on no card and never run.
        let is_alone = parts == 1
            && !outline.is_module
            && outline.imports.is_empty()
            && outline.exports.is_empty();
        match outline.script.clone() {
            Some(script) if !is_alone || Script::decode(&bytes[script.clone()]).is_none() => {
                Err("holds a script that is damaged, or has code beside it".into())
            }
            _ => Ok(outline),
        }
    }

    fn take_names(&mut self, payload: Payload<'_>) -> wasmparser::Result<()> {
        match payload {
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

    /// The bytes before and after the manifest's section.
    pub fn code<'a>(&self, bytes: &'a [u8]) -> [&'a [u8]; 2] {
        match &self.manifest {
            Some((section, _)) => [&bytes[..section.start], &bytes[section.end..]],
            None => [bytes, &[]],
        }
    }

    /// The component with this manifest in place of any that it had.
    pub fn pack(&self, bytes: &[u8], manifest: &[u8]) -> Vec<u8> {
        let mut packed = self.code(bytes).concat();
        CustomSection { name: MANIFEST_SECTION.into(), data: manifest.into() }
            .append_to_component(&mut packed);
        packed
    }
}
