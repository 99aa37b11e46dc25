//! What can be read off a component without compiling it.

use super::error::{Error, Result};
use std::ops::Range;
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{Encoding, Parser, Payload};

const MANIFEST_SECTION: &str = "subharness-manifest";
const DEEPEST: usize = 16;
const MOST_PARTS: usize = 1000;

/// A component's outermost names, and where its manifest is.
#[derive(Debug, Default)]
pub struct Outline {
    pub imports: Vec<String>,
    pub exports: Vec<String>,
    /// The manifest's whole section, and its text.
    pub manifest: Option<(Range<usize>, Range<usize>)>,
}

impl Outline {
    pub fn read(name: &str, bytes: &[u8]) -> Result<Self> {
        const BUILD: &str =
            "build one with `cargo build --target wasm32-wasip2`, or copy the file again";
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
                Payload::Version { encoding: Encoding::Module, .. } if depth == 0 => {
                    return Err("is a core module, not a component".into());
                }
                Payload::Version { .. } => (depth, parts) = (depth + 1, parts + 1),
                Payload::End(_) => depth -= 1,
                _ if depth > 1 => {}
                Payload::ComponentImportSection(imports) => {
                    for import in imports {
                        outline.imports.push(import.map_err(damaged)?.name.name.to_owned());
                    }
                }
                Payload::ComponentExportSection(exports) => {
                    for export in exports {
                        outline.exports.push(export.map_err(damaged)?.name.name.to_owned());
                    }
                }
                Payload::CustomSection(section) if section.name() == MANIFEST_SECTION => {
                    let end = section.range().end;
                    if outline
                        .manifest
                        .replace((section_start..end, section.data_offset()..end))
                        .is_some()
                    {
                        return Err("holds two manifests".into());
                    }
                }
                _ => {}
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
        Ok(outline)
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
