// node:buffer. The class is the `buffer` package, with the engine's encodings in place of its own.
import packaged from "buffer/index.js";
import { INSPECT, bytesOf, define } from "../core/define.ts";
import { checkInteger, checkType, lacking, outOfRange, wrongType, wrongValue } from "../core/errors.ts";
import { checkBytes, checkNumberMethods, checkedPart } from "./buffer-checks.ts";
import { CODECS, codecFor } from "./encodings.ts";

const { Buffer: Package } = packaged;
const LARGEST = 2 ** 31 - 1;
const LONGEST_STRING = 2 ** 30 - 1;
const SOURCES = "of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object";
const { from: fromOther } = Package;
const { fill: fillWithOther } = Package.prototype;
const { subarray, indexOf: indexOfByte, lastIndexOf: lastIndexOfByte } = Uint8Array.prototype;

/** Makes fresh bytes a Buffer, without a copy. */
export const asBuffer = (bytes: Uint8Array): Buffer => Object.setPrototypeOf(bytes, Package.prototype);

/** As `subarray`, which is slow to construct a subclass. */
function plainView(bytes: Uint8Array, start: number, end: number): Uint8Array {
  return new Uint8Array(bytes.buffer, bytes.byteOffset + start, Math.max(end - start, 0));
}

const clamp = (value: unknown, most: number): number => Math.min(Math.max(Math.trunc(Number(value)) || 0, 0), most);
const encodingOr = (encoding: unknown): unknown => (typeof encoding === "string" && encoding ? encoding : "utf8");

function from(value: any, encodingOrOffset?: unknown, length?: unknown): Buffer {
  if (typeof value === "string") return asBuffer(codecFor(encodingOr(encodingOrOffset)).encode(value));
  if (typeof value !== "object" || value === null) throw wrongType("first", SOURCES, value);
  const isElements = Array.isArray(value) || (ArrayBuffer.isView(value) && !(value instanceof DataView));
  return isElements ? asBuffer(new Uint8Array(value as number[])) : fromOther(value, encodingOrOffset, length);
}

function byteLength(value: unknown, encoding?: unknown): number {
  if (typeof value !== "string") {
    const bytes = bytesOf(value);
    if (!bytes) throw wrongType("string", "of type string or an instance of Buffer or ArrayBuffer", value);
    return bytes.length;
  }
  const codec = CODECS[String(encoding).toLowerCase()] ?? CODECS.utf8;
  return codec === CODECS.utf8 ? engine.utf8Length(value) : codec.encode(value).length;
}

function concat(list: Uint8Array[], size?: number): Buffer {
  if (!Array.isArray(list)) throw wrongType("list", "an instance of Array", list);
  let total = 0;
  for (const [number, bytes] of list.entries()) {
    total += checkBytes(`list[${number}]`, bytes).length;
  }
  const joined = new Uint8Array(size === undefined || list.length === 0 ? total : checkInteger("length", size));
  let at = 0;
  for (const bytes of list) {
    const taken = Math.min(bytes.length, joined.length - at);
    joined.set(taken === bytes.length ? bytes : plainView(bytes, 0, taken), at);
    at += taken;
  }
  return asBuffer(joined);
}

function toString(this: Uint8Array, encoding?: unknown, start: unknown = 0, end: unknown = this.length): string {
  const part = plainView(this, clamp(start, this.length), clamp(end, this.length));
  return part.length === 0 ? "" : codecFor(encoding).decode(part);
}

/** Each of the offset and the length may be left out. */
function write(this: Uint8Array, text: string, ...rest: any[]): number {
  checkType("argument", text, "string");
  const encodingAt = rest.findIndex((argument) => typeof argument === "string");
  if (encodingAt === 0 && rest[1] !== undefined) throw wrongType("offset", "of type number", rest[0]);
  const [offset = 0, length = this.length] = encodingAt < 0 ? rest : rest.slice(0, encodingAt);
  checkInteger("offset", offset, 0, this.length);
  checkInteger("length", length, 0, this.length);
  const codec = codecFor(encodingOr(rest[encodingAt]));
  const bytes = codec.encode(text);
  let size = Math.min(bytes.length, length, this.length - offset);
  // No character is written in part.
  while (codec === CODECS.utf8 && size > 0 && size < bytes.length && bytes[size] >>> 6 === 0b10) size -= 1;
  if (codec === CODECS.utf16le) size -= size % 2;
  this.set(bytes.subarray(0, size), offset);
  return size;
}

function fill(this: Uint8Array, value: unknown, ...rest: any[]): Uint8Array {
  const encodingAt = typeof value === "string" ? rest.findIndex((argument) => typeof argument === "string") : -1;
  const [offset = 0, end = this.length] = encodingAt < 0 ? rest : rest.slice(0, encodingAt);
  checkInteger("offset", offset);
  checkInteger("end", end, 0, this.length);
  if (offset >= end) return this;
  const pattern = typeof value === "string" ? from(value, rest[encodingAt]) : bytesOf(value);
  if (!pattern || value === "") return Uint8Array.prototype.fill.call(this, Number(value) & 255, offset, end);
  if (pattern.length === 0) throw wrongValue("value", value);
  return fillWithOther.call(this, asBuffer(Uint8Array.from(pattern)), offset, end);
}

function search(bytes: Uint8Array, value: unknown, rest: unknown[], isForward: boolean): number {
  const [given, encoding] = typeof rest[0] === "string" ? [undefined, rest[0]] : rest;
  let start = Math.trunc(Number(given));
  if (Number.isNaN(start)) start = isForward ? 0 : bytes.length;
  if (start < 0) start += bytes.length;
  const next = isForward ? indexOfByte : lastIndexOfByte;
  const codec = codecFor(encodingOr(encoding));
  let needle = value;
  if (typeof value === "number") needle = Uint8Array.of(value);
  if (typeof value === "string") needle = codec.encode(value);
  if (!(needle instanceof Uint8Array)) {
    throw wrongType("value", "one of type number or string or an instance of Buffer or Uint8Array", value);
  }
  if (needle.length === 0) return clamp(start, bytes.length);
  const step = codec === CODECS.utf16le && typeof value !== "number" ? 2 : 1;
  let at = isForward ? Math.max(start, 0) : start;
  while (at >= 0 && (at = next.call(bytes, needle[0], at)) >= 0) {
    const found = at;
    if (found % step === 0 && needle.every((byte, offset) => bytes[found + offset] === byte)) return found;
    at += isForward ? 1 : -1;
  }
  return -1;
}

function slice(this: Uint8Array, start?: number, end?: number): Buffer {
  return asBuffer(subarray.call(plainView(this, 0, this.length), start, end));
}

function allocate(size: number): Buffer {
  checkType("size", size, "number");
  if (!(size >= 0 && size <= LARGEST)) throw outOfRange("size", `>= 0 && <= ${LARGEST}`, size);
  return asBuffer(new Uint8Array(size));
}

function compare(first: Uint8Array, second: Uint8Array): number {
  const shared = Math.min(checkBytes("buf1", first).length, checkBytes("buf2", second).length);
  let at = 0;
  while (at < shared && first[at] === second[at]) at += 1;
  return Math.sign(at < shared ? first[at] - second[at] : first.length - second.length);
}

function copy(this: Uint8Array, target: Uint8Array, ...given: unknown[]): number {
  checkBytes("target", target);
  const [targetStart, start, end] = [given[0], given[1], given[2] ?? this.length].map(
    (value) => Math.floor(Number(value)) || 0,
  );
  if (targetStart < 0) throw outOfRange("targetStart", ">= 0", targetStart);
  if (start < 0 || start > this.length) throw outOfRange("sourceStart", `>= 0 && <= ${this.length}`, start);
  if (end < 0) throw outOfRange("sourceEnd", ">= 0", end);
  const part = plainView(this, start, Math.min(end, this.length, start + target.length - targetStart));
  if (part.length > 0) target.set(part, targetStart);
  return part.length;
}

// The package rounds these by hand.
for (const [name, width] of [
  ["Float", 32],
  ["Double", 64],
] as const) {
  for (const order of ["LE", "BE"]) {
    Package.prototype[`write${name}${order}`] = function (this: Uint8Array, value: number, offset: number): number {
      new DataView(this.buffer, this.byteOffset, this.length)[`setFloat${width}`](offset, value, order === "LE");
      return offset + width / 8;
    };
  }
}
checkNumberMethods(Package.prototype);

Object.assign(Package, {
  from,
  byteLength,
  concat,
  compare,
  alloc: (size: number, value: any = 0, encoding?: any) =>
    value === 0 ? allocate(size) : allocate(size).fill(value, 0, undefined, encoding),
  allocUnsafe: allocate,
  allocUnsafeSlow: allocate,
  isBuffer: (value: unknown): boolean => value instanceof Package,
  isEncoding: (name: unknown): boolean => typeof name === "string" && name.toLowerCase() in CODECS,
  copyBytesFrom: (view: Uint8Array, offset = 0, length = view.length) =>
    from(bytesOf(view.subarray(offset, offset + length))),
});
Object.assign(Package.prototype, {
  toString,
  toLocaleString: toString,
  write,
  fill,
  copy,
  [INSPECT](this: Uint8Array): string {
    const shown = toString.call(this, "hex", 0, packaged.INSPECT_MAX_BYTES).replace(/..(?!$)/g, "$& ");
    const more = this.length - packaged.INSPECT_MAX_BYTES;
    return `<Buffer ${shown}${more > 0 ? ` ... ${more} more byte${more > 1 ? "s" : ""}` : ""}>`;
  },
  equals(this: Uint8Array, other: Uint8Array): boolean {
    return this.length === checkBytes("otherBuffer", other).length && compare(this, other) === 0;
  },
  compare(this: Uint8Array, target: Uint8Array, ...ends: unknown[]): number {
    const other = checkedPart("target", checkBytes("target", target), ends[0], ends[1]);
    return compare(checkedPart("source", this, ends[2], ends[3]), other);
  },
  slice,
  subarray: slice,
  indexOf(this: Uint8Array, value: unknown, ...rest: unknown[]): number {
    return search(this, value, rest, true);
  },
  lastIndexOf(this: Uint8Array, value: unknown, ...rest: unknown[]): number {
    return search(this, value, rest, false);
  },
});
for (const name of ["ascii", "base64", "base64url", "hex", "latin1", "ucs2", "utf8"]) {
  Package.prototype[`${name}Slice`] = function (this: Uint8Array, start?: number, end?: number): string {
    return toString.call(this, name, start, end);
  };
  Package.prototype[`${name}Write`] = function (
    this: Uint8Array,
    text: string,
    offset?: number,
    length?: number,
  ): number {
    return write.call(this, text, offset, length, name);
  };
}
define(globalThis, { Buffer: Package });

function checkedBytes(source: unknown): Uint8Array {
  const bytes = bytesOf(source);
  if (!bytes) throw wrongType("input", "an instance of ArrayBuffer, Buffer, or TypedArray", source);
  return bytes;
}

export default {
  Buffer: Package,
  SlowBuffer: allocate,
  get INSPECT_MAX_BYTES(): number {
    return packaged.INSPECT_MAX_BYTES;
  },
  set INSPECT_MAX_BYTES(most: number) {
    checkType("INSPECT_MAX_BYTES", most, "number");
    if (!(most >= 0)) throw outOfRange("INSPECT_MAX_BYTES", ">= 0", most);
    packaged.INSPECT_MAX_BYTES = most;
  },
  kMaxLength: LARGEST,
  kStringMaxLength: LONGEST_STRING,
  constants: { MAX_LENGTH: LARGEST, MAX_STRING_LENGTH: LONGEST_STRING },
  atob,
  btoa,
  isUtf8: (source: unknown): boolean => engine.isUtf8(checkedBytes(source)),
  isAscii: (source: unknown): boolean => checkedBytes(source).every((byte) => byte < 128),
  get Blob(): unknown {
    return globalThis.Blob;
  },
  get File(): unknown {
    return globalThis.File;
  },
  ...lacking("buffer", "resolveObjectURL transcode"),
};
