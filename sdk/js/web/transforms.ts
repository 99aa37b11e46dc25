// The web's streams for text and compression.
import { bytesOf, defineClasses } from "../core/define.ts";
import { wrongType, wrongValue } from "../core/errors.ts";
import { type Coder, FINISH, NO_FLUSH, deflater, inflater } from "../node/zlib-coders.ts";
import { plainStreams } from "./streams.ts";

const WRAPPINGS: Record<string, string> = { gzip: "gzip", deflate: "zlib", "deflate-raw": "raw" };

class Pair {
  readonly readable: ReadableStream;
  readonly writable: WritableStream;

  /** `convert` is given `undefined` at the end. What is empty is not passed on. */
  constructor(convert: (chunk: any, isLast: boolean) => Iterable<{ length: number }>) {
    const pass = (chunk: unknown, isLast: boolean, controller: TransformStreamDefaultController): void => {
      for (const piece of convert(chunk, isLast)) {
        if (piece.length > 0) controller.enqueue(piece);
      }
    };
    const stream = new TransformStream({
      transform: (chunk, controller) => pass(chunk, false, controller),
      flush: (controller) => pass(undefined, true, controller),
    });
    this.readable = stream.readable;
    this.writable = stream.writable;
  }
}

class TextEncoderStream extends Pair {
  readonly encoding = "utf-8";

  constructor() {
    // A surrogate pair can lie across two chunks.
    let held = "";
    super((chunk, isLast) => {
      const text = isLast ? held : held + chunk;
      held = !isLast && /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      return [engine.encodeUtf8(text.slice(0, text.length - held.length))];
    });
  }
}

class TextDecoderStream extends Pair {
  constructor(label?: string, options?: TextDecoderOptions) {
    const decoder = new TextDecoder(label, options);
    super((chunk, isLast) => [decoder.decode(chunk, { stream: !isLast })]);
    Object.assign(this, decoder);
  }
}

function coding(
  format: string,
  make: (wrapping: string, options: object) => Coder,
): (chunk: unknown, isLast: boolean) => Iterable<Uint8Array> {
  if (!Object.hasOwn(WRAPPINGS, format)) throw wrongValue("format", format);
  const coder = make(WRAPPINGS[format], {});
  return (chunk, isLast) => {
    const bytes = isLast || typeof chunk === "string" ? engine.encodeUtf8(`${chunk ?? ""}`) : bytesOf(chunk);
    if (!bytes) throw wrongType("chunk", "an instance of ArrayBuffer or ArrayBufferView", chunk);
    return coder.process(bytes, isLast ? FINISH : NO_FLUSH);
  };
}

class CompressionStream extends Pair {
  constructor(format: string) {
    super(coding(format, deflater));
  }
}

class DecompressionStream extends Pair {
  constructor(format: string) {
    super(coding(format, inflater));
  }
}

const transforms = { TextEncoderStream, TextDecoderStream, CompressionStream, DecompressionStream };
defineClasses(transforms);

export const webStreams = { ...plainStreams, ...transforms };
