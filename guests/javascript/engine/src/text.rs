//! Between text and bytes.

use crate::values::{Bytes, Text};
use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig, general_purpose};
use encoding_rs::{DecoderResult, Encoding};
use rquickjs::function::MutFn;
use rquickjs::prelude::Func;
use rquickjs::{Ctx, Function, Object, Result};

const FORGIVING_BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_allow_trailing_bits(true)
        .with_decode_padding_mode(base64::engine::DecodePaddingMode::Indifferent),
);

pub fn define(engine: &Object<'_>) -> Result<()> {
    engine.set("encodeUtf8", Func::from(|text: Text| Bytes(text.0.into_bytes())))?;
    engine.set("utf8Length", Func::from(|text: Text| text.0.len()))?;
    engine.set("decodeUtf8", Func::from(decode_utf8))?;
    engine.set("isUtf8", Func::from(|bytes: Bytes| str::from_utf8(&bytes.0).is_ok()))?;
    engine.set("decodeLatin1", Func::from(decode_latin1))?;
    engine.set("toBase64", Func::from(|bytes: Bytes| general_purpose::STANDARD.encode(bytes.0)))?;
    engine.set("fromBase64", Func::from(from_base64))?;
    engine.set("toHex", Func::from(|bytes: Bytes| hex::encode(bytes.0)))?;
    engine.set("encodingName", Func::from(encoding_name))?;
    engine.set("newDecoder", Func::from(new_decoder))
}

fn decode_utf8(ctx: Ctx<'_>, bytes: Bytes) -> Result<rquickjs::String<'_>> {
    rquickjs::String::from_str(ctx, &String::from_utf8_lossy(&bytes.0))
}

fn decode_latin1(bytes: Bytes) -> String {
    encoding_rs::mem::decode_latin1(&bytes.0).into_owned()
}

/// As Node reads it: in either alphabet, up to the first `=`, past whatever else is there.
fn from_base64(text: Text) -> Bytes {
    let mut digits = Vec::with_capacity(text.0.len());
    for byte in text.0.bytes() {
        match byte {
            b'=' => break,
            b'-' | b'+' => digits.push(b'+'),
            b'_' | b'/' => digits.push(b'/'),
            _ if byte.is_ascii_alphanumeric() => digits.push(byte),
            _ => {}
        }
    }
    if digits.len() % 4 == 1 {
        digits.pop();
    }
    Bytes(FORGIVING_BASE64.decode(digits).unwrap_or_default())
}

fn encoding_name(label: Text) -> Option<String> {
    Some(Encoding::for_label_no_replacement(label.0.as_bytes())?.name().to_lowercase())
}

/// Gives a function of the next bytes, and whether they are the last. It gives nothing for bytes
/// that are malformed, if that is fatal.
fn new_decoder(
    ctx: Ctx<'_>,
    name: String,
    is_fatal: bool,
    keeps_bom: bool,
) -> Result<Function<'_>> {
    let encoding = Encoding::for_label(name.as_bytes()).unwrap_or(encoding_rs::UTF_8);
    let fresh = move || {
        if keeps_bom {
            encoding.new_decoder_without_bom_handling()
        } else {
            encoding.new_decoder_with_bom_removal()
        }
    };
    let mut decoder = fresh();
    let decode = move |bytes: Bytes, is_last: bool| -> Option<String> {
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.0.len())?);
        let mut is_malformed = false;
        if is_fatal {
            let decoded =
                decoder.decode_to_string_without_replacement(&bytes.0, &mut text, is_last);
            is_malformed = decoded.0 != DecoderResult::InputEmpty;
        } else {
            let _ = decoder.decode_to_string(&bytes.0, &mut text, is_last);
        }
        if is_last || is_malformed {
            decoder = fresh();
        }
        if is_malformed { None } else { Some(text) }
    };
    Function::new(ctx, MutFn::from(decode))
}
