// The encodings that Buffer knows.
import { coded } from "../core/errors.ts";

interface Codec {
  encode(text: string): Uint8Array;
  decode(bytes: Uint8Array): string;
}

/** `String.fromCharCode` takes only so many arguments. */
const PIECE = 8192;

function codeUnits<T extends Uint8Array | Uint16Array>(text: string, into: T): T {
  for (let at = 0; at < text.length; at += 1) into[at] = text.charCodeAt(at);
  return into;
}

function decodeUtf16(bytes: Uint8Array): string {
  const units = new Uint16Array(Uint8Array.from(bytes).buffer, 0, bytes.length >>> 1);
  let text = "";
  for (let at = 0; at < units.length; at += PIECE) text += String.fromCharCode(...units.subarray(at, at + PIECE));
  return text;
}

function encodeLatin1(text: string): Uint8Array {
  const utf8 = engine.encodeUtf8(text);
  return utf8.length === text.length ? utf8 : codeUnits(text, new Uint8Array(text.length));
}

/** As far as it is whole pairs of digits. */
function encodeHex(text: string): Uint8Array {
  const end = text.search(/[^\da-f]/i);
  const length = end < 0 ? text.length : end;
  return (Uint8Array as any).fromHex(text.slice(0, length - (length % 2)));
}

const utf8: Codec = { encode: engine.encodeUtf8, decode: engine.decodeUtf8 };
const latin1: Codec = { encode: encodeLatin1, decode: engine.decodeLatin1 };
const utf16le: Codec = {
  encode: (text) => new Uint8Array(codeUnits(text, new Uint16Array(text.length)).buffer),
  decode: decodeUtf16,
};

export const CODECS: Record<string, Codec> = Object.assign(Object.create(null), {
  utf8,
  "utf-8": utf8,
  latin1,
  binary: latin1,
  utf16le,
  "utf-16le": utf16le,
  ucs2: utf16le,
  "ucs-2": utf16le,
  ascii: { encode: encodeLatin1, decode: (bytes) => engine.decodeLatin1(Uint8Array.from(bytes, (byte) => byte & 127)) },
  hex: { encode: encodeHex, decode: engine.toHex },
  base64: { encode: engine.fromBase64, decode: engine.toBase64 },
  base64url: {
    encode: engine.fromBase64,
    decode: (bytes) => engine.toBase64(bytes).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", ""),
  },
} satisfies Record<string, Codec>);

export function codecFor(encoding: unknown = "utf8"): Codec {
  const codec = CODECS[encoding as string] ?? CODECS[String(encoding).toLowerCase()];
  if (!codec) throw coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${encoding}`);
  return codec;
}
