//! What must be known of a module before it is rewritten, and the plan of the hidden pages.

use crate::rules::admission::refused_features;
use wasmparser::{ExternalKind, FuncType, Parser, Payload, TypeRef, Validator, WasmFeatures};

pub const PAGE: u32 = 1 << 16;
/// The first is for the wrappers, and the others for the adapter's stack and its state.
pub const HIDDEN_PAGES: u32 = 3;
pub const SHIFT: u32 = HIDDEN_PAGES * PAGE;

#[derive(Default)]
pub struct Layout {
    pub types: Vec<FuncType>,
    /// The name of each imported function.
    pub imports: Vec<String>,
    /// The type of each function, imported ones first.
    pub functions: Vec<u32>,
    /// The one that WASI reads and writes.
    pub memory: Option<u32>,
}

impl Layout {
    /// A module that has one is valid, so each of its indexes leads somewhere.
    pub fn of(module: &[u8]) -> wasmparser::Result<Self> {
        let features = WasmFeatures::default() - refused_features();
        Validator::new_with_features(features).validate_all(module)?;
        let mut layout = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            layout.add(payload?)?;
        }
        Ok(layout)
    }

    fn add(&mut self, payload: Payload<'_>) -> wasmparser::Result<()> {
        match payload {
            Payload::TypeSection(types) => {
                for signature in types.into_iter_err_on_gc_types() {
                    self.types.push(signature?);
                }
            }
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    if let TypeRef::Func(signature) = import.ty {
                        self.imports.push(import.name.to_owned());
                        self.functions.push(signature);
                    }
                }
            }
            Payload::FunctionSection(functions) => {
                for signature in functions {
                    self.functions.push(signature?);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.name == "memory" && export.kind == ExternalKind::Memory {
                        self.memory = Some(export.index);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn parameter_count(&self, function: u32) -> u32 {
        self.types[self.functions[function as usize] as usize].params().len() as u32
    }

    /// After the module's own functions come a wrapper for each import, and then the allocator.
    pub fn wrapper_of(&self, import: u32) -> u32 {
        self.functions.len() as u32 + import
    }

    pub fn allocator(&self) -> u32 {
        self.wrapper_of(self.imports.len() as u32)
    }
}
