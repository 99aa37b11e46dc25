//! Deflate in its three wrappings, step by step, and Brotli whole.

use crate::values::{Bytes, throw};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use rquickjs::function::MutFn;
use rquickjs::prelude::{Func, List};
use rquickjs::{Ctx, Function, Object, Result};
use std::io::{ErrorKind, Read};

/// The most that one step gives, so that a stream can wait for its reader.
const STEP: usize = 64 << 10;

/// What a step made, how many bytes it took, and whether the stream has ended.
type Step = List<(Bytes, usize, bool)>;

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("newDeflater", Func::from(new_deflater))?;
    engine.set("newInflater", Func::from(new_inflater))?;
    engine.set("compressBrotli", Func::from(compress_brotli))?;
    engine.set("decompressBrotli", Func::from(decompress_brotli))?;
    engine.set("crc32", Func::from(crc32))
}

/// Gives a function of the next bytes and zlib's number for how to flush.
fn new_deflater(
    ctx: Ctx<'_>,
    wrapping: String,
    level: u32,
    window_bits: u8,
    dictionary: Option<Bytes>,
) -> Result<Function<'_>> {
    let level = Compression::new(level.min(9));
    let window_bits = window_bits.clamp(9, 15);
    let mut deflater = match wrapping.as_str() {
        "gzip" => Compress::new_gzip(level, window_bits),
        _ => Compress::new_with_window_bits(level, wrapping == "zlib", window_bits),
    };
    if let Some(dictionary) = dictionary {
        deflater.set_dictionary(&dictionary.0).map_err(|why| throw(&ctx, "Z_STREAM_ERROR", why))?;
    }
    let step = move |ctx: Ctx, input: Bytes, flush: u32| -> Result<Step> {
        let flush = match flush {
            0 => FlushCompress::None,
            1 => FlushCompress::Partial,
            3 => FlushCompress::Full,
            4 => FlushCompress::Finish,
            _ => FlushCompress::Sync,
        };
        let mut output = Vec::with_capacity(STEP);
        let before = deflater.total_in();
        let status = deflater.compress_vec(&input.0, &mut output, flush);
        let status = status.map_err(|why| throw(&ctx, "Z_STREAM_ERROR", why))?;
        let taken = (deflater.total_in() - before) as usize;
        Ok(List((Bytes(output), taken, status == Status::StreamEnd)))
    };
    Function::new(ctx, MutFn::from(step))
}

fn new_inflater(ctx: Ctx<'_>, wrapping: String, dictionary: Option<Bytes>) -> Result<Function<'_>> {
    let mut inflater = match wrapping.as_str() {
        "gzip" => Decompress::new_gzip(15),
        _ => Decompress::new(wrapping == "zlib"),
    };
    if let Some(dictionary) = &dictionary
        && wrapping == "raw"
    {
        inflater.set_dictionary(&dictionary.0).map_err(|why| throw(&ctx, "Z_STREAM_ERROR", why))?;
    }
    let step = move |ctx: Ctx, input: Bytes| -> Result<Step> {
        let mut output = Vec::with_capacity(STEP);
        let before = inflater.total_in();
        let status = match inflater.decompress_vec(&input.0, &mut output, FlushDecompress::None) {
            Ok(status) => status,
            Err(why) if why.needs_dictionary().is_some() => {
                let Some(dictionary) = &dictionary else {
                    return Err(throw(&ctx, "Z_NEED_DICT", "Missing dictionary"));
                };
                let set = inflater.set_dictionary(&dictionary.0);
                set.map_err(|_| throw(&ctx, "Z_NEED_DICT", "Bad dictionary"))?;
                Status::Ok
            }
            Err(why) => {
                return Err(throw(&ctx, "Z_DATA_ERROR", why.message().unwrap_or("invalid data")));
            }
        };
        let taken = (inflater.total_in() - before) as usize;
        Ok(List((Bytes(output), taken, status == Status::StreamEnd)))
    };
    Function::new(ctx, MutFn::from(step))
}

fn compress_brotli(input: Bytes, quality: u32, window_bits: u32) -> Result<Bytes> {
    let mut output = Vec::new();
    let mut reader = brotli::CompressorReader::new(&input.0[..], STEP, quality, window_bits);
    reader.read_to_end(&mut output)?;
    Ok(Bytes(output))
}

fn decompress_brotli(ctx: Ctx<'_>, input: Bytes) -> Result<Bytes> {
    let mut output = Vec::new();
    match brotli::Decompressor::new(&input.0[..], STEP).read_to_end(&mut output) {
        Ok(_) => Ok(Bytes(output)),
        Err(why) if why.kind() == ErrorKind::OutOfMemory => Err(rquickjs::Error::Allocation),
        Err(_) => Err(throw(&ctx, "Z_DATA_ERROR", "Decompression failed")),
    }
}

/// rquickjs would give a `u32` a sign.
fn crc32(bytes: Bytes, so_far: f64) -> f64 {
    let mut hasher = crc32fast::Hasher::new_with_initial(so_far as u32);
    hasher.update(&bytes.0);
    hasher.finalize().into()
}
