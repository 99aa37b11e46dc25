//! Writes the libraries out as one module. It has no names, since every start would load them.

use super::library::{Library, Result};
use super::links::Links;
use std::collections::BTreeMap;
use std::convert::Infallible;
use wasm_encoder::reencode::{self, Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ElementSection, Elements, EntityType, ExportKind,
    ExportSection, Function, FunctionSection, GlobalSection, ImportSection, MemorySection, Module,
    TableSection, TypeSection,
};
use wasmparser::{DataKind, ElementItems, ElementKind, ExternalKind, FunctionBody, Operator};

/// The linker's tables of addresses. They are mutable only so that it can fill them in.
const ADDRESS_TABLES: [&str; 2] = ["GOT.mem", "GOT.func"];
const ALLOCATOR: &str = "cabi_realloc";

#[derive(Clone, Copy)]
enum Global {
    Constant(i32),
    Variable(u32),
}

/// What one library's indices become.
#[derive(Default)]
struct Renumbering {
    first_type: u32,
    /// `None` for one that only making the snapshot calls.
    functions: Vec<Option<u32>>,
    globals: Vec<Global>,
}

#[derive(Default)]
struct Merged<'a> {
    types: TypeSection,
    imports: ImportSection,
    functions: FunctionSection,
    tables: TableSection,
    memories: MemorySection,
    globals: GlobalSection,
    exports: BTreeMap<&'a str, u32>,
    elements: ElementSection,
    code: CodeSection,
    data: DataSection,
}

pub fn merge(links: &Links<'_>) -> Result<Vec<u8>> {
    let mut merged = Merged::default();
    let mut renumberings = Vec::new();
    for library in &links.libraries {
        renumberings.push(merged.add_types(library)?);
    }
    merged.number_functions(links, &mut renumberings);
    merged.number_globals(links, &mut renumberings)?;
    for (library, renumbering) in links.libraries.iter().zip(&mut renumberings) {
        if library.shares_the_memory() {
            merged.add_functions(library, renumbering)?;
            merged.add_table_and_memory(library, renumbering)?;
        }
    }
    merged.finish()
}

impl<'a> Merged<'a> {
    fn add_types(&mut self, library: &Library<'_>) -> Result<Renumbering> {
        let first_type = self.types.len();
        for signature in &library.types {
            self.types.ty().func_type(&RoundtripReencoder.func_type(signature.clone())?);
        }
        Ok(Renumbering { first_type, ..Renumbering::default() })
    }

    /// The host's functions come first, and then those of each library in turn.
    fn number_functions(&mut self, links: &Links<'_>, renumberings: &mut [Renumbering]) {
        let mut of_the_host = BTreeMap::new();
        for (library, renumbering) in links.libraries.iter().zip(&*renumberings) {
            for (import, signature) in &library.imported_functions {
                let name = (import.module, import.name);
                let is_of_an_interface = import.module.contains('/');
                if is_of_an_interface && !of_the_host.contains_key(&name) {
                    of_the_host.insert(name, self.imports.len());
                    let signature = EntityType::Function(renumbering.first_type + signature);
                    self.imports.import(import.module, import.name, signature);
                }
            }
        }
        let mut first_of = Vec::new();
        let mut next = self.imports.len();
        for library in &links.libraries {
            first_of.push(next);
            if library.shares_the_memory() {
                next += library.bodies.len() as u32;
            }
        }
        for (number, library) in links.libraries.iter().enumerate() {
            for index in 0..library.imported_functions.len() + library.bodies.len() {
                let mut function = None;
                if let Some(found) = links.definition(number, ExternalKind::Func, index as u32) {
                    function = Some(first_of[found.library] + found.index as u32);
                } else if let Some((import, _)) = library.imported_functions.get(index) {
                    function = of_the_host.get(&(import.module, import.name)).copied();
                }
                renumberings[number].functions.push(function);
            }
        }
    }

    /// A library imports globals only from those before it.
    fn number_globals(&mut self, links: &Links<'_>, all: &mut [Renumbering]) -> Result<()> {
        let mut addresses = Vec::new();
        for (number, library) in links.libraries.iter().enumerate() {
            for (index, import) in library.imported_globals.iter().enumerate() {
                if ADDRESS_TABLES.contains(&import.module)
                    && let Some(found) =
                        links.definition(number, ExternalKind::Global, index as u32)
                {
                    addresses.push((found.library, found.index));
                }
            }
        }
        for (number, library) in links.libraries.iter().enumerate() {
            for (index, import) in library.imported_globals.iter().enumerate() {
                let undefined = || format!("nothing before it defines {}", import.name);
                let found = links.definition(number, ExternalKind::Global, index as u32);
                let found = found.ok_or_else(undefined)?;
                let imported = links.libraries[found.library].imported_globals.len();
                let global = all[found.library].globals.get(imported + found.index);
                let global = *global.ok_or_else(undefined)?;
                all[number].globals.push(global);
            }
            for (index, defined) in library.globals.iter().enumerate() {
                let value = all[number].evaluate(&defined.init_expr)?;
                let mut global = Global::Constant(value);
                if defined.ty.mutable && !addresses.contains(&(number, index)) {
                    global = Global::Variable(self.globals.len());
                    let kind = RoundtripReencoder.global_type(defined.ty)?;
                    self.globals.global(kind, &ConstExpr::i32_const(value));
                }
                all[number].globals.push(global);
            }
        }
        Ok(())
    }

    fn add_functions(&mut self, library: &Library<'a>, numbers: &mut Renumbering) -> Result<()> {
        for (signature, body) in library.function_types.iter().zip(&library.bodies) {
            self.functions.function(numbers.first_type + signature);
            self.code.function(&numbers.rewrite(body)?);
        }
        for export in &library.exports {
            // Every library's allocator is libc's underneath, so any one will do for all.
            let is_for_the_host = export.name.contains('#') || export.name == ALLOCATOR;
            if export.kind == ExternalKind::Func && is_for_the_host {
                self.exports.insert(export.name, numbers.function(export.index)?);
            }
        }
        Ok(())
    }

    fn add_table_and_memory(&mut self, library: &Library<'_>, numbers: &Renumbering) -> Result<()> {
        for table in &library.tables {
            self.tables.table(RoundtripReencoder.table_type(*table)?);
        }
        for memory in &library.memories {
            self.memories.memory(RoundtripReencoder.memory_type(*memory)?);
        }
        for element in &library.elements {
            let ElementKind::Active { offset_expr, .. } = &element.kind else {
                return Err("a library fills its table as it runs".into());
            };
            let ElementItems::Functions(items) = element.items.clone() else {
                return Err("a library's table holds expressions".into());
            };
            let mut functions = Vec::new();
            for index in items {
                functions.push(numbers.function(index?)?);
            }
            let offset = ConstExpr::i32_const(numbers.evaluate(offset_expr)?);
            self.elements.active(None, &offset, Elements::Functions(functions.into()));
        }
        for data in &library.data {
            let DataKind::Active { offset_expr, .. } = &data.kind else {
                return Err("a library fills its memory as it runs".into());
            };
            let offset = ConstExpr::i32_const(numbers.evaluate(offset_expr)?);
            self.data.active(0, &offset, data.data.iter().copied());
        }
        Ok(())
    }

    fn finish(self) -> Result<Vec<u8>> {
        if self.tables.len() > 1 || self.memories.len() != 1 {
            return Err("the libraries do not share one table and one memory".into());
        }
        let mut exports = ExportSection::new();
        exports.export("memory", ExportKind::Memory, 0);
        for (name, function) in self.exports {
            exports.export(name, ExportKind::Func, function);
        }
        let mut module = Module::new();
        module.section(&self.types).section(&self.imports).section(&self.functions);
        module.section(&self.tables).section(&self.memories).section(&self.globals);
        module.section(&exports).section(&self.elements).section(&self.code);
        module.section(&self.data);
        Ok(module.finish())
    }
}

impl Renumbering {
    fn function(&self, index: u32) -> Result<u32> {
        Ok(self.functions[index as usize].ok_or("a function that is needed is in no library")?)
    }

    /// An address, which is a sum of constants.
    fn evaluate(&self, expression: &wasmparser::ConstExpr<'_>) -> Result<i32> {
        let mut sum = 0i32;
        for operator in expression.get_operators_reader() {
            let term = match operator? {
                Operator::I32Const { value } => Global::Constant(value),
                Operator::GlobalGet { global_index } => self.globals[global_index as usize],
                Operator::I32Add | Operator::End => continue,
                other => return Err(format!("an address is worked out with {other:?}").into()),
            };
            let Global::Constant(term) = term else { return Err("an address varies".into()) };
            sum = sum.wrapping_add(term);
        }
        Ok(sum)
    }

    /// Only making the snapshot sets an address or calls into the glue, so that becomes a trap.
    fn rewrite(&mut self, body: &FunctionBody<'_>) -> Result<Function> {
        let mut function = self.new_function_with_parsed_locals(body)?;
        for operator in body.get_operators_reader()? {
            let mut code = function.instructions();
            match operator? {
                Operator::GlobalGet { global_index } => match self.globals[global_index as usize] {
                    Global::Constant(value) => code.i32_const(value),
                    Global::Variable(index) => code.global_get(index),
                },
                Operator::GlobalSet { global_index } => match self.globals[global_index as usize] {
                    Global::Constant(_) => code.unreachable(),
                    Global::Variable(index) => code.global_set(index),
                },
                Operator::Call { function_index } => {
                    match self.functions[function_index as usize] {
                        Some(index) => code.call(index),
                        None => code.unreachable(),
                    }
                }
                Operator::RefFunc { .. } | Operator::ReturnCall { .. } => {
                    return Err("a library names a function other than to call it".into());
                }
                operator => {
                    function.instruction(&self.instruction(operator)?);
                    continue;
                }
            };
        }
        Ok(function)
    }
}

impl Reencode for Renumbering {
    type Error = Infallible;

    fn type_index(&mut self, index: u32) -> std::result::Result<u32, reencode::Error> {
        Ok(self.first_type + index)
    }
}
