//! Rewriting a module so that its memory starts after the hidden pages.

use super::layout::{HIDDEN_PAGES, Layout, SHIFT};
use super::wrappers::{EXIT, Wrapper, allocator, shift_address};
use crate::rules::admission::WASI_VERSION;
use std::convert::Infallible;
use wasm_encoder::reencode::{Error, Reencode, utils};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ExportKind, ExportSection, Function, FunctionSection,
    ImportSection, Instruction, InstructionSink, MemArg, MemorySection, Module, TypeSection,
    ValType,
};
use wasmparser::{DataKind, FunctionBody, Operator, Parser};

/// In a memory with 32-bit addresses.
const MOST_PAGES: u64 = 1 << 16;

type Rewritten<T = ()> = Result<T, Error<Infallible>>;

pub fn shift(module: &[u8]) -> Result<Vec<u8>, String> {
    let layout = Layout::of(module).map_err(|why| why.to_string())?;
    let memory = layout.memory.ok_or("it does not export a memory named `memory`")?;
    let mut shifted = Module::new();
    let mut shifter = Shifter { layout, memory };
    let done = shifter.parse_core_module(&mut shifted, Parser::new(0), module);
    done.map_err(|why| why.to_string())?;
    Ok(shifted.finish())
}

struct Shifter {
    layout: Layout,
    memory: u32,
}

impl Shifter {
    fn rewrite_body(&mut self, index: u32, body: &FunctionBody<'_>) -> Rewritten<Function> {
        let mut locals = Vec::new();
        let mut spare = self.layout.parameter_count(index);
        for group in body.get_locals_reader()? {
            let (count, kind) = group?;
            locals.push((count, self.val_type(kind)?));
            spare += count;
        }
        locals.push((3, ValType::I32));

        let mut function = Function::new(locals);
        for operator in body.get_operators_reader()? {
            let operator = operator?;
            self.shift_operands(&operator, &mut function.instructions(), spare);
            function.instruction(&self.instruction(operator.clone())?);
            self.hide_pages(&operator, &mut function.instructions(), spare);
        }
        Ok(function)
    }

    /// The instructions that have no offset of their own take a place, a source and a length.
    fn shift_operands(&self, operator: &Operator<'_>, code: &mut InstructionSink<'_>, spare: u32) {
        let (to, from) = match *operator {
            Operator::MemoryCopy { dst_mem, src_mem } => (dst_mem, Some(src_mem)),
            Operator::MemoryFill { mem } | Operator::MemoryInit { mem, .. } => (mem, None),
            _ => return,
        };
        let source = spare + 1;
        let length = spare + 2;
        code.local_set(length).local_set(source);
        if to == self.memory {
            shift_address(code, spare);
        }
        code.local_get(source);
        if from == Some(self.memory) {
            shift_address(code, spare);
        }
        code.local_get(length);
    }

    /// Takes the hidden pages off a size. The -1 of a growth that was refused stays.
    fn hide_pages(&self, operator: &Operator<'_>, code: &mut InstructionSink<'_>, spare: u32) {
        let (Operator::MemorySize { mem } | Operator::MemoryGrow { mem }) = *operator else {
            return;
        };
        if mem == self.memory {
            code.local_tee(spare).i32_const(HIDDEN_PAGES as i32).i32_sub().i32_const(-1);
            code.local_get(spare).i32_const(-1).i32_ne().select();
        }
    }

    fn shifted_offset(&mut self, offset: wasmparser::ConstExpr<'_>) -> Rewritten<ConstExpr> {
        let mut instructions = Vec::new();
        for operator in offset.get_operators_reader() {
            match operator? {
                Operator::End => {}
                operator => instructions.push(self.instruction(operator)?),
            }
        }
        // Only data at a plain constant is mapped into a new instance, in place of being copied.
        if let [Instruction::I32Const(address)] = instructions[..] {
            return Ok(ConstExpr::i32_const((address as u32).saturating_add(SHIFT) as i32));
        }
        instructions.extend([Instruction::I32Const(SHIFT as i32), Instruction::I32Add]);
        Ok(ConstExpr::extended(instructions))
    }
}

impl Reencode for Shifter {
    type Error = Infallible;

    fn function_index(&mut self, function: u32) -> Rewritten<u32> {
        let is_import = (function as usize) < self.layout.imports.len();
        Ok(if is_import { self.layout.wrapper_of(function) } else { function })
    }

    fn mem_arg(&mut self, given: wasmparser::MemArg) -> Rewritten<MemArg> {
        let mut shifted = utils::mem_arg(self, given)?;
        if given.memory == self.memory {
            shifted.offset = (given.offset + u64::from(SHIFT)).min(u32::MAX.into());
        }
        Ok(shifted)
    }

    fn parse_type_section(
        &mut self,
        types: &mut TypeSection,
        section: wasmparser::TypeSectionReader<'_>,
    ) -> Rewritten {
        utils::parse_type_section(self, types, section)?;
        // The allocator's.
        types.ty().function([ValType::I32; 4], [ValType::I32]);
        Ok(())
    }

    /// The adapter turns every status but 0 into 1, so an exit goes round it.
    fn parse_import_section(
        &mut self,
        imports: &mut ImportSection,
        section: wasmparser::ImportSectionReader<'_>,
    ) -> Rewritten {
        for import in section.into_imports() {
            let import = import?;
            let kind = self.entity_type(import.ty)?;
            if import.name == EXIT {
                imports.import(&format!("wasi:cli/exit@{WASI_VERSION}"), "exit-with-code", kind);
            } else {
                imports.import(import.module, import.name, kind);
            }
        }
        Ok(())
    }

    fn parse_function_section(
        &mut self,
        functions: &mut FunctionSection,
        section: wasmparser::FunctionSectionReader<'_>,
    ) -> Rewritten {
        utils::parse_function_section(self, functions, section)?;
        for &signature in &self.layout.functions[..self.layout.imports.len()] {
            functions.function(signature);
        }
        functions.function(self.layout.types.len() as u32);
        Ok(())
    }

    fn parse_memory_section(
        &mut self,
        memories: &mut MemorySection,
        section: wasmparser::MemorySectionReader<'_>,
    ) -> Rewritten {
        let with_hidden = |pages: u64| (pages + u64::from(HIDDEN_PAGES)).min(MOST_PAGES);
        for memory in section {
            let mut memory = self.memory_type(memory?)?;
            if memories.len() == self.memory {
                memory.minimum = with_hidden(memory.minimum);
                memory.maximum = memory.maximum.map(with_hidden);
            }
            memories.memory(memory);
        }
        Ok(())
    }

    /// The encoder gives a meaning to many names, such as that of a module's own allocator. So any
    /// other export is renamed, and stays only since code may refer to what is exported.
    fn parse_export_section(
        &mut self,
        exports: &mut ExportSection,
        section: wasmparser::ExportSectionReader<'_>,
    ) -> Rewritten {
        for (number, export) in section.into_iter().enumerate() {
            let export = export?;
            let unused = format!("unused{number}");
            let name =
                if matches!(export.name, "_start" | "memory") { export.name } else { &unused };
            if name == export.name || export.kind == wasmparser::ExternalKind::Func {
                self.parse_export(exports, wasmparser::Export { name, ..export })?;
            }
        }
        exports.export("cabi_realloc", ExportKind::Func, self.layout.allocator());
        Ok(())
    }

    fn parse_code_section(
        &mut self,
        code: &mut CodeSection,
        section: wasmparser::CodeSectionReader<'_>,
    ) -> Rewritten {
        for body in section {
            let index = self.layout.imports.len() as u32 + code.len();
            code.function(&self.rewrite_body(index, &body?)?);
        }
        for (import, call) in (0..).zip(&self.layout.imports) {
            let parameters = self.layout.parameter_count(import);
            code.function(&Wrapper { import, parameters, memory: self.memory }.around(call));
        }
        code.function(&allocator(self.memory));
        Ok(())
    }

    fn parse_data(&mut self, data: &mut DataSection, segment: wasmparser::Data<'_>) -> Rewritten {
        match segment.kind {
            DataKind::Active { memory_index, offset_expr } if memory_index == self.memory => {
                let offset = self.shifted_offset(offset_expr)?;
                data.active(memory_index, &offset, segment.data.iter().copied());
                Ok(())
            }
            _ => utils::parse_data(self, data, segment),
        }
    }

    /// The names of functions still hold, and make a trap readable. Other sections describe code
    /// that has moved.
    fn parse_custom_section(
        &mut self,
        module: &mut Module,
        section: wasmparser::CustomSectionReader<'_>,
    ) -> Rewritten {
        if section.name() == "name" {
            module.section(&self.custom_section(section)?);
        }
        Ok(())
    }
}
