//! The parts of one core module.

use wasmparser::{
    Data, Element, Export, FuncType, FunctionBody, Global, Import, MemoryType, Parser, Payload,
    TableType, TypeRef,
};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Default)]
pub struct Library<'a> {
    pub types: Vec<FuncType>,
    /// With the index of each one's type.
    pub imported_functions: Vec<(Import<'a>, u32)>,
    pub imported_globals: Vec<Import<'a>>,
    pub imports_memory: bool,
    /// The index of the type of each of `bodies`.
    pub function_types: Vec<u32>,
    pub bodies: Vec<FunctionBody<'a>>,
    pub globals: Vec<Global<'a>>,
    pub tables: Vec<TableType>,
    pub memories: Vec<MemoryType>,
    pub exports: Vec<Export<'a>>,
    pub elements: Vec<Element<'a>>,
    pub data: Vec<Data<'a>>,
}

impl<'a> Library<'a> {
    pub fn read(module: &'a [u8]) -> Result<Self> {
        let mut library = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            library.take(payload?)?;
        }
        Ok(library)
    }

    fn take(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(section) => {
                for signature in section.into_iter_err_on_gc_types() {
                    self.types.push(signature?);
                }
            }
            Payload::ImportSection(section) => {
                for import in section.into_imports() {
                    self.take_import(import?)?;
                }
            }
            Payload::FunctionSection(section) => self.function_types = all_of(section)?,
            Payload::TableSection(section) => {
                for table in section {
                    self.tables.push(table?.ty);
                }
            }
            Payload::MemorySection(section) => self.memories = all_of(section)?,
            Payload::GlobalSection(section) => self.globals = all_of(section)?,
            Payload::ExportSection(section) => self.exports = all_of(section)?,
            Payload::ElementSection(section) => self.elements = all_of(section)?,
            Payload::DataSection(section) => self.data = all_of(section)?,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::StartSection { .. } => return Err("a library has a start function".into()),
            Payload::TagSection(_) => return Err("a library has exceptions".into()),
            _ => {}
        }
        Ok(())
    }

    fn take_import(&mut self, import: Import<'a>) -> Result<()> {
        match import.ty {
            TypeRef::Func(signature) => self.imported_functions.push((import, signature)),
            TypeRef::Global(_) => self.imported_globals.push(import),
            TypeRef::Memory(_) => self.imports_memory = true,
            TypeRef::Table(_) => {}
            _ => return Err(format!("a library imports {}", import.name).into()),
        }
        Ok(())
    }

    /// The others are glue between the component's own parts, which is made anew.
    pub fn shares_the_memory(&self) -> bool {
        self.imports_memory || !self.memories.is_empty()
    }
}

fn all_of<T>(section: impl IntoIterator<Item = wasmparser::Result<T>>) -> Result<Vec<T>> {
    Ok(section.into_iter().collect::<wasmparser::Result<_>>()?)
}
