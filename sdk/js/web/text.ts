// TextEncoder and TextDecoder.
import { bytesOf, defineClasses } from "../core/define.ts";
import { coded, wrongType } from "../core/errors.ts";

class TextEncoder {
  get encoding(): string {
    return "utf-8";
  }

  encode(text: unknown = ""): Uint8Array {
    return engine.encodeUtf8(`${text}`);
  }

  encodeInto(text: string, into: Uint8Array): { read: number; written: number } {
    const bytes = engine.encodeUtf8(text.slice(0, into.length + 1));
    let written = Math.min(bytes.length, into.length);
    // No character is written in part.
    while (written > 0 && written < bytes.length && bytes[written] >>> 6 === 0b10) written -= 1;
    into.set(bytes.subarray(0, written));
    return { read: engine.decodeUtf8(bytes.subarray(0, written)).length, written };
  }
}

class TextDecoder {
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  #decode: ReturnType<typeof engine.newDecoder>;

  constructor(label: unknown = "utf-8", options?: { fatal?: boolean; ignoreBOM?: boolean }) {
    const name = engine.encodingName(`${label}`);
    if (!name) throw coded(RangeError, "ERR_ENCODING_NOT_SUPPORTED", `The "${label}" encoding is not supported`);
    this.encoding = name;
    this.fatal = Boolean(options?.fatal);
    this.ignoreBOM = Boolean(options?.ignoreBOM);
    this.#decode = engine.newDecoder(name, this.fatal, this.ignoreBOM);
  }

  decode(source: unknown = new Uint8Array(), options?: { stream?: boolean }): string {
    const bytes = bytesOf(source);
    if (!bytes) throw wrongType("input", "an instance of ArrayBuffer or ArrayBufferView", source);
    const text = this.#decode(bytes, !options?.stream);
    if (text === undefined) {
      throw coded(
        TypeError,
        "ERR_ENCODING_INVALID_ENCODED_DATA",
        `The encoded data was not valid for encoding ${this.encoding}`,
      );
    }
    return text;
  }
}

defineClasses({ TextEncoder, TextDecoder });
