// node:string_decoder.
import { StringDecoder } from "string_decoder/lib/string_decoder.js";
import { bytesOf } from "../core/define.ts";
import { wrongType } from "../core/errors.ts";
import { asBuffer } from "./buffer.ts";

const writeBuffer = StringDecoder.prototype.write;

// The package would turn a plain Uint8Array into a list of its numbers.
StringDecoder.prototype.write = function (data: unknown): string {
  if (typeof data === "string") return data;
  const bytes = bytesOf(data);
  if (!bytes) throw wrongType("buf", "an instance of Buffer, TypedArray, or DataView", data);
  return writeBuffer.call(this, asBuffer(bytes));
};

export default { StringDecoder };
