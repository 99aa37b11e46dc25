//! WASI preview 1 modules, which become commands through the standard adapter.
//!
//! The adapter keeps its state in pages that it adds to the module's memory. Go takes all memory past
//! its data for its heap, and would overwrite them. So a Go module is told that its data ends later,
//! and is given an allocator that hands the adapter the pages in between.

use wasi_preview1_component_adapter_provider as adapter;
use wasm_encoder::{Encode, ExportKind, Function, MemArg, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, DataKind, Operator, Parser, Payload, TypeRef};
use wasmtime::{Result, format_err};

pub const MODULE: &str = adapter::WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME;
const PAGE: u32 = 1 << 16;
/// The adapter's stack and its state, and the page that counts what was handed out.
const RESERVED: u32 = 3 * PAGE;
/// What Go's table of functions starts with, since Go 1.20.
const GO_HEADER: u64 = 0x0801_0000_ffff_fff1;
/// In Go's `moduledata`, which starts with that table's address: the word that says where data ends.
const END_OF_DATA: usize = 34;
const LARGEST_DATA: usize = 256 << 20;

pub fn adapt(module: &[u8]) -> Result<Vec<u8>> {
    let encode = || {
        let with_room = make_room_in_go(module)?;
        let encoder = wit_component::ComponentEncoder::default()
            .validate(true)
            .module(with_room.as_deref().unwrap_or(module));
        let adapted = encoder.and_then(|encoder| {
            encoder.adapter(MODULE, adapter::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER)?.encode()
        });
        adapted.map_err(|why| format_err!("{why:#}"))
    };
    // The encoder is a build tool, and asserts where a host must refuse.
    std::panic::catch_unwind(encode)
        .unwrap_or_else(|_| Err(format_err!("the preview 1 adapter does not fit it")))
}

#[derive(Default)]
struct Layout {
    types: u32,
    functions: u32,
    /// Each data segment's address, and where its bytes are in the module.
    segments: Vec<(usize, std::ops::Range<usize>)>,
    is_go: bool,
    has_allocator: bool,
}

impl Layout {
    fn of(module: &[u8]) -> Result<Self> {
        let mut layout = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::TypeSection(types) => layout.types = types.count(),
                Payload::FunctionSection(functions) => {
                    layout.functions = layout.functions.saturating_add(functions.count())
                }
                Payload::ImportSection(imports) => {
                    let imports = imports.into_imports().map_while(|import| import.ok());
                    layout.functions = imports
                        .filter(|import| matches!(import.ty, TypeRef::Func(_)))
                        .count() as u32;
                }
                Payload::ExportSection(exports) => {
                    layout.has_allocator = exports
                        .into_iter()
                        .map_while(|export| export.ok())
                        .any(|export| export.name == "cabi_realloc");
                }
                Payload::CustomSection(section) if section.name() == "producers" => {
                    layout.is_go =
                        String::from_utf8_lossy(section.data()).contains("Go cmd/compile");
                }
                Payload::DataSection(segments) => {
                    for segment in segments.into_iter().take(100_000) {
                        let segment = segment?;
                        if let DataKind::Active { offset_expr, .. } = segment.kind
                            && let Operator::I32Const { value } =
                                offset_expr.get_operators_reader().read()?
                        {
                            layout.segments.push((
                                value as u32 as usize,
                                segment.range.end - segment.data.len()..segment.range.end,
                            ));
                        }
                    }
                }
                _ => {}
            }
        }
        Ok(layout)
    }

    /// Where in the module the end of Go's data is written.
    fn end_of_data(&self, module: &[u8]) -> Option<usize> {
        let size = self
            .segments
            .iter()
            .map(|(address, bytes)| address + bytes.len())
            .max()
            .filter(|size| *size <= LARGEST_DATA)?;
        let mut image = vec![0; size];
        for (address, bytes) in &self.segments {
            image[*address..][..bytes.len()].copy_from_slice(&module[bytes.clone()]);
        }
        let words = image.as_chunks::<8>().0;
        let word = |index: usize| words.get(index).map_or(0, |word| u64::from_le_bytes(*word));
        let is_module_data = |at: &usize| {
            word(word(*at) as usize / 8) == GO_HEADER && word(at + END_OF_DATA) >= size as u64
        };
        let address = ((0..words.len()).find(is_module_data)? + END_OF_DATA) * 8;
        let (start, bytes) = self
            .segments
            .iter()
            .find(|(start, bytes)| *start <= address && address + 4 <= start + bytes.len())?;
        Some(bytes.start + address - start)
    }
}

/// `None` if the module needs no change.
fn make_room_in_go(module: &[u8]) -> Result<Option<Vec<u8>>> {
    let layout = Layout::of(module)?;
    let found = layout.end_of_data(module);
    // A stripped module does not say that it is Go's.
    if layout.has_allocator || (!layout.is_go && found.is_none()) {
        return Ok(None);
    }
    let unknown =
        || format_err!("this version of Go lays out its memory in a way that is not known here");
    let (at, mut patched) = (found.ok_or_else(unknown)?, module.to_vec());
    let end = u32::from_le_bytes(module[at..at + 4].try_into()?);
    let base = Some(end).filter(|end| *end < 1 << 31).ok_or_else(unknown)?.next_multiple_of(PAGE);
    patched[at..at + 4].copy_from_slice(&(base + RESERVED).to_le_bytes());

    let mut rebuilt = Module::new();
    for payload in Parser::new(0).parse_all(&patched) {
        let Some((id, range)) = payload?.as_section() else { continue };
        let mut section = patched[range].to_vec();
        if let Some(item) = allocator_item(id, &layout, base) {
            let (mut reader, mut longer) = (BinaryReader::new(&section, 0), Vec::new());
            reader.read_var_u32()?.saturating_add(1).encode(&mut longer);
            section = [&longer, &section[reader.current_position()..], &item].concat();
        }
        rebuilt.section(&RawSection { id, data: &section });
    }
    Ok(Some(rebuilt.finish()))
}

/// What `cabi_realloc` adds to the end of a section. It never frees, and counts its bytes at `base`.
fn allocator_item(section: u8, layout: &Layout, base: u32) -> Option<Vec<u8>> {
    const FOUR_INTEGERS_TO_ONE: [u8; 8] = [0x60, 4, 0x7f, 0x7f, 0x7f, 0x7f, 1, 0x7f];
    let mut item = Vec::new();
    match section {
        _ if section == SectionId::Type as u8 => item.extend(FOUR_INTEGERS_TO_ONE),
        _ if section == SectionId::Function as u8 => layout.types.encode(&mut item),
        _ if section == SectionId::Export as u8 => {
            "cabi_realloc".encode(&mut item);
            ExportKind::Func.encode(&mut item);
            layout.functions.encode(&mut item);
        }
        _ if section == SectionId::Code as u8 => {
            let (mut body, count) =
                (Function::new([]), MemArg { offset: base.into(), align: 2, memory_index: 0 });
            let mut code = body.instructions();
            code.i32_const(0).i32_load(count).i32_const((base + PAGE) as i32).i32_add();
            code.i32_const(0)
                .i32_const(0)
                .i32_load(count)
                .local_get(3)
                .i32_add()
                .i32_store(count)
                .end();
            body.encode(&mut item);
        }
        _ => return None,
    }
    Some(item)
}
