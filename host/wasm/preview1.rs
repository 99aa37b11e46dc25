//! WASI preview 1 modules, which become commands through the standard adapter.
//!
//! The adapter keeps its state in pages that it adds to the module's memory. Go takes all memory
//! past its data for its heap, and would overwrite them. So a Go module is told that its data ends
//! later, and is given an allocator that hands the adapter the pages in between.

use crate::rules::admission::PREVIEW_1;
use bstr::ByteSlice;
use std::ops::Range;
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_COMMAND_ADAPTER as ADAPTER;
use wasm_encoder::{Encode, ExportKind, Function, MemArg, Module, RawSection, SectionId};
use wasmparser::{BinaryReader, Data, DataKind, Operator, Parser, Payload, TypeRef};
use wasmtime::{Result, bail, format_err};

const PAGE: u32 = 1 << 16;
/// The adapter's stack and its state, and the page that counts what was handed out.
const RESERVED: u32 = 3 * PAGE;
/// What Go's table of functions starts with, since Go 1.20.
const GO_HEADER: u64 = 0x0801_0000_ffff_fff1;
/// In Go's `moduledata`, which starts with that table's address: the word that says where data
/// ends.
const END_OF_DATA: usize = 34;
const LARGEST_DATA: usize = 256 << 20;
const MOST_SEGMENTS: usize = 100_000;
const ALLOCATOR: &str = "cabi_realloc";
const UNKNOWN_GO: &str = "this version of Go lays out its memory in a way that is not known here";

pub fn adapt(module: &[u8]) -> Result<Vec<u8>> {
    // The encoder is a build tool, and asserts where a host must refuse.
    match std::panic::catch_unwind(|| encode(module)) {
        Ok(adapted) => adapted,
        Err(_) => bail!("the preview 1 adapter does not fit it"),
    }
}

fn encode(module: &[u8]) -> Result<Vec<u8>> {
    let with_room = make_room_in_go(module)?;
    let module = with_room.as_deref().unwrap_or(module);
    let encoder = wit_component::ComponentEncoder::default().validate(true);
    let adapted =
        encoder.module(module).and_then(|with| with.adapter(PREVIEW_1, ADAPTER)?.encode());
    adapted.map_err(|why| format_err!("{why:#}"))
}

#[derive(Default)]
struct Layout {
    types: u32,
    /// Imported ones too.
    functions: u32,
    segments: Vec<Segment>,
    says_it_is_go: bool,
    has_allocator: bool,
}

/// Data that is copied into memory at the start.
struct Segment {
    address: usize,
    /// Where its bytes are in the module.
    bytes: Range<usize>,
}

impl Segment {
    fn of(data: Data<'_>) -> Result<Option<Self>> {
        let DataKind::Active { offset_expr, .. } = data.kind else { return Ok(None) };
        let Operator::I32Const { value } = offset_expr.get_operators_reader().read()? else {
            return Ok(None);
        };
        let bytes = data.range.end - data.data.len()..data.range.end;
        Ok(Some(Self { address: value as u32 as usize, bytes }))
    }

    fn end(&self) -> usize {
        self.address + self.bytes.len()
    }
}

impl Layout {
    fn of(module: &[u8]) -> Result<Self> {
        let mut layout = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            match payload? {
                Payload::TypeSection(types) => layout.types = types.count(),
                Payload::ImportSection(imports) => {
                    let imports = imports.into_imports().map_while(|import| import.ok());
                    let functions = imports.filter(|import| matches!(import.ty, TypeRef::Func(_)));
                    layout.functions = functions.count() as u32;
                }
                Payload::FunctionSection(functions) => {
                    layout.functions = layout.functions.saturating_add(functions.count());
                }
                Payload::ExportSection(exports) => {
                    let mut exports = exports.into_iter().map_while(|export| export.ok());
                    layout.has_allocator = exports.any(|export| export.name == ALLOCATOR);
                }
                Payload::CustomSection(section) if section.name() == "producers" => {
                    layout.says_it_is_go = section.data().contains_str("Go cmd/compile");
                }
                Payload::DataSection(segments) => {
                    for data in segments.into_iter().take(MOST_SEGMENTS) {
                        layout.segments.extend(Segment::of(data?)?);
                    }
                }
                _ => {}
            }
        }
        Ok(layout)
    }

    /// The module's memory as it starts.
    fn image(&self, module: &[u8]) -> Option<Vec<u8>> {
        let size = self.segments.iter().map(Segment::end).max()?;
        if size > LARGEST_DATA {
            return None;
        }
        let mut image = vec![0; size];
        for segment in &self.segments {
            image[segment.address..segment.end()].copy_from_slice(&module[segment.bytes.clone()]);
        }
        Some(image)
    }

    /// Where in the module the end of Go's data is written.
    fn end_of_data(&self, module: &[u8]) -> Option<usize> {
        let image = self.image(module)?;
        let (words, _) = image.as_chunks::<8>();
        let word = |index: usize| words.get(index).map_or(0, |word| u64::from_le_bytes(*word));
        let module_data = (0..words.len()).find(|&index| {
            let points_at_functions = word(word(index) as usize / 8) == GO_HEADER;
            points_at_functions && word(index + END_OF_DATA) >= image.len() as u64
        })?;
        let address = (module_data + END_OF_DATA) * 8;
        let holds_it =
            |segment: &&Segment| segment.address <= address && address + 4 <= segment.end();
        let segment = self.segments.iter().find(holds_it)?;
        Some(segment.bytes.start + address - segment.address)
    }
}

/// `None` if the module needs no change.
fn make_room_in_go(module: &[u8]) -> Result<Option<Vec<u8>>> {
    let layout = Layout::of(module)?;
    if layout.has_allocator {
        return Ok(None);
    }
    // A stripped module does not say that it is Go's, so the table is looked for in any.
    let at = match layout.end_of_data(module) {
        Some(at) => at,
        None if layout.says_it_is_go => bail!("{UNKNOWN_GO}"),
        None => return Ok(None),
    };
    let end = u32::from_le_bytes(module[at..at + 4].try_into()?);
    if end >= 1 << 31 {
        bail!("{UNKNOWN_GO}");
    }
    let base = end.next_multiple_of(PAGE);
    let mut patched = module.to_vec();
    patched[at..at + 4].copy_from_slice(&(base + RESERVED).to_le_bytes());

    let mut rebuilt = Module::new();
    for payload in Parser::new(0).parse_all(&patched) {
        let Some((id, range)) = payload?.as_section() else { continue };
        let mut section = patched[range].to_vec();
        if let Some(item) = allocator_item(id, &layout, base) {
            section = with_item(&section, &item)?;
        }
        rebuilt.section(&RawSection { id, data: &section });
    }
    Ok(Some(rebuilt.finish()))
}

/// A section is a count, and then that many items.
fn with_item(section: &[u8], item: &[u8]) -> Result<Vec<u8>> {
    let mut reader = BinaryReader::new(section, 0);
    let mut longer = Vec::new();
    reader.read_var_u32()?.saturating_add(1).encode(&mut longer);
    longer.extend_from_slice(&section[reader.current_position()..]);
    longer.extend_from_slice(item);
    Ok(longer)
}

/// What the allocator adds to the end of a section.
fn allocator_item(section: u8, layout: &Layout, base: u32) -> Option<Vec<u8>> {
    const FOUR_INTEGERS_TO_ONE: [u8; 8] = [0x60, 4, 0x7f, 0x7f, 0x7f, 0x7f, 1, 0x7f];
    let mut item = Vec::new();
    if section == SectionId::Type as u8 {
        item.extend(FOUR_INTEGERS_TO_ONE);
    } else if section == SectionId::Function as u8 {
        layout.types.encode(&mut item);
    } else if section == SectionId::Export as u8 {
        ALLOCATOR.encode(&mut item);
        ExportKind::Func.encode(&mut item);
        layout.functions.encode(&mut item);
    } else if section == SectionId::Code as u8 {
        allocator(base).encode(&mut item);
    } else {
        return None;
    }
    Some(item)
}

/// It never frees. It counts the bytes that it has handed out at `base`, and they start a page
/// later.
fn allocator(base: u32) -> Function {
    const SIZE_PARAMETER: u32 = 3;
    let count = MemArg { offset: base.into(), align: 2, memory_index: 0 };
    let mut function = Function::new([]);
    let mut code = function.instructions();
    // The result is `base + PAGE + count`.
    code.i32_const(0).i32_load(count).i32_const((base + PAGE) as i32).i32_add();
    // Then `count += size`.
    code.i32_const(0);
    code.i32_const(0).i32_load(count).local_get(SIZE_PARAMETER).i32_add();
    code.i32_store(count).end();
    function
}
