// The `buffer` package rounds an offset or a value that Node refuses. These checks come before it.
import { checkInteger, checkType, coded, outOfRange, wrongType } from "../core/errors.ts";

/** Such as `readUInt16LE`, `writeDoubleBE` or `readIntLE`, whose width is an argument. */
const NUMBER_METHOD = /^(read|write)(?:Big)?(U?[Ii]nt|Float|Double)(\d*)([LB]E)?$/;

function checkOffset(bytes: Uint8Array, offset: any, width: number): void {
  checkType("offset", offset, "number");
  if (Math.floor(offset) !== offset) throw outOfRange("offset", "an integer", offset);
  if (bytes.length < width)
    throw coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
  if (offset < 0 || offset > bytes.length - width)
    throw outOfRange("offset", `>= 0 and <= ${bytes.length - width}`, offset);
}

function checkByteLength(width: any): number {
  checkType("byteLength", width, "number");
  if (Math.floor(width) !== width) throw outOfRange("byteLength", "an integer", width);
  if (width < 1 || width > 6) throw outOfRange("byteLength", ">= 1 and <= 6", width);
  return width;
}

function checkValue(value: any, kind: string, width: number): void {
  const count = 2 ** (width * 8);
  const least = kind === "Int" ? -count / 2 : 0;
  if (value < least || value >= least + count)
    throw outOfRange("value", `>= ${least} and <= ${least + count - 1}`, Number(value));
}

export function checkNumberMethods(prototype: Record<string, any>): void {
  for (const name of Object.keys(prototype)) {
    const [, verb, kind, bits] = NUMBER_METHOD.exec(name) ?? [];
    if (!verb) continue;
    const unchecked = prototype[name];
    const fixedWidth = { Float: 4, Double: 8 }[kind] ?? Number(bits) / 8;
    const at = verb === "write" ? 1 : 0;
    prototype[name] = function (this: Uint8Array, ...args: any[]): unknown {
      if (fixedWidth && args[at] === undefined) args[at] = 0;
      const width = fixedWidth || checkByteLength(args[at + 1]);
      if (verb === "write" && width <= 6 && kind !== "Float") checkValue(args[0], kind, width);
      checkOffset(this, args[at], width);
      return unchecked.apply(this, args);
    };
  }
}

export function checkBytes(name: string, value: unknown): Uint8Array {
  if (!(value instanceof Uint8Array)) throw wrongType(name, "an instance of Buffer or Uint8Array", value);
  return value;
}

/** The part of some bytes that `compare` was asked about. */
export function checkedPart(
  name: string,
  bytes: Uint8Array,
  start: unknown = 0,
  end: unknown = bytes.length,
): Uint8Array {
  return bytes.subarray(checkInteger(`${name}Start`, start), checkInteger(`${name}End`, end, 0, bytes.length));
}
