// node:zlib.
import { Transform, type TransformCallback } from "node:stream";
import { codes } from "unenv/dist/runtime/node/internal/zlib/codes.mjs";
import * as numbers from "unenv/dist/runtime/node/internal/zlib/constants.mjs";
import { bytesOf } from "../core/define.ts";
import { checkInteger, checkType, coded, unsupported, wrongType } from "../core/errors.ts";
import { queueCompletion } from "../core/loop.ts";
import { asBuffer } from "./buffer.ts";
import { type Coder, FINISH, NO_FLUSH, type Options as CoderOptions } from "./zlib-coders.ts";
import { brotliCompressor, brotliDecompressor, deflater, inflater, withErrorNumber } from "./zlib-coders.ts";

type Options = CoderOptions & {
  flush?: number;
  finishFlush?: number;
  maxOutputLength?: number;
  info?: boolean;
  highWaterMark?: number;
};
type MakeCoder = (options: Options) => Coder;

const FULL_FLUSH = 3;
const constants = Object.freeze({ ...numbers });

const CODERS: Record<string, MakeCoder> = {
  Deflate: (options) => deflater("zlib", options),
  DeflateRaw: (options) => deflater("raw", options),
  Gzip: (options) => deflater("gzip", options),
  Inflate: (options) => inflater("zlib", options),
  InflateRaw: (options) => inflater("raw", options),
  Gunzip: (options) => inflater("gzip", options),
  Unzip: (options) => inflater("either", options),
  BrotliCompress: brotliCompressor,
  BrotliDecompress: brotliDecompressor,
};

/** Brotli numbers its flushes in another way, and has only its end here. */
const lastFlush = (name: string, options: Options): number =>
  name.startsWith("Brotli") ? FINISH : checkInteger("options.finishFlush", options.finishFlush ?? FINISH, 0, 5);

/** An empty chunk that stands for a call to `flush`, so that it takes its turn among the writes. */
const flushes = new WeakMap<Uint8Array, number>();

class Zlib extends Transform {
  bytesWritten = 0;
  /** With `_processChunk`, what the `tar` package drives a stream by. */
  _handle = { close(): void {} };
  #coder: Coder;
  #remake: () => Coder;
  #eachFlush: number;
  #lastFlush: number;
  #isInflating: boolean;
  #whenRead?: () => void;

  constructor(name: string, options: Options) {
    super({ highWaterMark: options.highWaterMark });
    this.#isInflating = /Inflate|unzip|Decompress/i.test(name);
    this.#remake = () => CODERS[name](options);
    this.#coder = this.#remake();
    this.#eachFlush = checkInteger("options.flush", options.flush ?? NO_FLUSH, 0, 5);
    this.#lastFlush = lastFlush(name, options);
  }

  /** Stops while the reader is behind, so that a small input cannot fill the memory. */
  #pump(pieces: Iterator<Uint8Array>, done: TransformCallback): void {
    try {
      for (let piece = pieces.next(); !piece.done; piece = pieces.next()) {
        if (this.push(asBuffer(piece.value)) || this.readableLength < 1 << 20) continue;
        this.#whenRead = () => this.#pump(pieces, done);
        return;
      }
    } catch (error) {
      queueCompletion(() => done(withErrorNumber(error) as Error));
      return;
    }
    // Whatever follows the compressed data is not the stream's.
    if (this.#coder.unused) {
      this.bytesWritten -= this.#coder.unused;
      this.#coder.unused = 0;
      this.push(null);
    }
    queueCompletion(done);
  }

  _read(size: number): void {
    const resume = this.#whenRead;
    this.#whenRead = undefined;
    if (resume) queueCompletion(resume);
    super._read(size);
  }

  _transform(chunk: Buffer, _: string, done: TransformCallback): void {
    this.bytesWritten += chunk.length;
    this.#pump(this.#coder.process(chunk, flushes.get(chunk) ?? this.#eachFlush)[Symbol.iterator](), done);
  }

  _flush(done: TransformCallback): void {
    const isEmpty = this.bytesWritten === 0 && this.#isInflating;
    if (isEmpty && this.#lastFlush !== FINISH) done();
    else this.#pump(this.#coder.process(new Uint8Array(), this.#lastFlush)[Symbol.iterator](), done);
  }

  _processChunk(chunk: Uint8Array, flush: number): Buffer {
    return Buffer.concat(Array.from(this.#coder.process(chunk, flush), asBuffer));
  }

  flush(...args: any[]): void {
    const done = args.find((argument) => typeof argument === "function");
    if (this.writableEnded) {
      if (done) process.nextTick(done);
      return;
    }
    const mark = Buffer.alloc(0);
    flushes.set(mark, typeof args[0] === "number" ? args[0] : FULL_FLUSH);
    this.write(mark, done);
  }

  reset(): void {
    this.#coder = this.#remake();
  }

  close(done?: () => void): void {
    if (done) process.nextTick(done);
    this.destroy();
  }

  params(): never {
    throw unsupported("A zlib stream's `params`");
  }
}

function inputOf(data: unknown): Uint8Array {
  const bytes = typeof data === "string" ? Buffer.from(data) : bytesOf(data);
  if (!bytes)
    throw wrongType("buffer", "of type string or an instance of Buffer, TypedArray, DataView, or ArrayBuffer", data);
  return bytes;
}

function processAll(name: string, input: Uint8Array, options: Options): Buffer {
  if (options.info) throw unsupported("zlib's option `info`");
  const pieces = [];
  let size = 0;
  try {
    for (const piece of CODERS[name](options).process(input, lastFlush(name, options))) {
      size += piece.length;
      if (size > (options.maxOutputLength ?? Infinity)) {
        throw coded(
          RangeError,
          "ERR_BUFFER_TOO_LARGE",
          `Cannot create a Buffer larger than ${options.maxOutputLength} bytes`,
        );
      }
      pieces.push(piece);
    }
  } catch (error) {
    throw withErrorNumber(error);
  }
  return Buffer.concat(pieces);
}

const zlib: Record<string, unknown> = {
  ...constants,
  constants,
  codes: Object.freeze({ ...codes }),
  crc32: (data: unknown, soFar = 0): number =>
    engine.crc32(inputOf(data), checkInteger("value", soFar, 0, 2 ** 32 - 1)),
};

for (const name of Object.keys(CODERS)) {
  const verb = name[0].toLowerCase() + name.slice(1);
  const Named = class extends Zlib {
    constructor(options?: Options) {
      super(name, options ?? {});
    }
  };
  // Node's can be called without `new`.
  zlib[name] = new Proxy(Object.defineProperty(Named, "name", { value: name }), {
    apply: (_, __, [options]) => new Named(options),
  });
  zlib[`create${name}`] = (options?: Options) => new Named(options);
  zlib[`${verb}Sync`] = (data: unknown, options?: Options) => processAll(name, inputOf(data), options ?? {});
  zlib[verb] = (data: unknown, ...rest: any[]): void => {
    const callback = rest.pop();
    checkType("callback", callback, "function");
    const input = inputOf(data);
    try {
      const output = processAll(name, input, rest[0] ?? {});
      queueCompletion(() => callback(null, output));
    } catch (error) {
      queueCompletion(() => callback(error));
    }
  };
}

export default zlib;
