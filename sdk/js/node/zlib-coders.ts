// What turns bytes into bytes for node:zlib and for the web's compression streams.
import * as constants from "unenv/dist/runtime/node/internal/zlib/constants.mjs";
import { bytesOf } from "../core/define.ts";
import { checkInteger, coded, unsupported, wrongType } from "../core/errors.ts";

export const NO_FLUSH = 0;
export const FINISH = 4;
/** The engine's steps copy their input, so a large one is cut up. */
const PIECE = 64 << 10;
const ERROR_NUMBERS: Record<string, number> = { Z_NEED_DICT: 2, Z_STREAM_ERROR: -2, Z_DATA_ERROR: -3, Z_BUF_ERROR: -5 };

export interface Coder {
  /** Gives the output piece by piece, so that a stream can stop between two. */
  process(input: Uint8Array, flush: number): Iterable<Uint8Array>;
  /** How many bytes came after the end of the compressed data. */
  unused?: number;
}

export interface Options {
  level?: number;
  windowBits?: number;
  memLevel?: number;
  strategy?: number;
  dictionary?: unknown;
  params?: Record<number, number>;
}

export function withErrorNumber(error: any): unknown {
  return error?.code in ERROR_NUMBERS ? Object.assign(error, { errno: ERROR_NUMBERS[error.code] }) : error;
}

function dictionaryOf({ dictionary }: Options): Uint8Array | undefined {
  const bytes = bytesOf(dictionary);
  if (dictionary !== undefined && !bytes)
    throw wrongType("options.dictionary", "an instance of Buffer, TypedArray, DataView, or ArrayBuffer", dictionary);
  return bytes;
}

const given = (value: number | undefined, otherwise: number): number =>
  value === undefined || Number.isNaN(value) ? otherwise : value;

export function deflater(wrapping: string, options: Options): Coder {
  const level = checkInteger("options.level", given(options.level, -1), -1, 9);
  const windowBits = checkInteger("options.windowBits", given(options.windowBits, 15), wrapping === "gzip" ? 9 : 8, 15);
  checkInteger("options.memLevel", given(options.memLevel, 8), 1, 9);
  if (checkInteger("options.strategy", given(options.strategy, 0), 0, 4) !== 0)
    throw unsupported("zlib's option `strategy`");
  const step = engine.newDeflater(
    wrapping,
    level < 0 ? 6 : level,
    windowBits,
    wrapping === "gzip" ? undefined : dictionaryOf(options),
  );
  let hasEnded = false;
  return {
    *process(input, flush) {
      let rest = input;
      while (!hasEnded) {
        const [output, taken, isEnd] = step(rest.subarray(0, PIECE), rest.length <= PIECE ? flush : NO_FLUSH);
        const wasLast = rest.length <= PIECE && taken === rest.length;
        rest = rest.subarray(taken);
        hasEnded = isEnd;
        if (output.length > 0) yield output;
        if (wasLast && flush !== FINISH && output.length < PIECE) return;
      }
    },
  };
}

/** The wrapping `either` is gzip or zlib, by the first byte. */
export function inflater(wrapping: string, options: Options): Coder {
  const dictionary = dictionaryOf(options);
  let chosen = wrapping;
  let step: ((input: Uint8Array) => CompressionStep) | undefined;
  let hasEnded = false;
  return {
    unused: 0,
    *process(input, flush) {
      let rest = input;
      while (rest.length > 0 || (step && !hasEnded)) {
        // A gzip file may have more members, or be padded with zeros.
        if (hasEnded && (chosen !== "gzip" || rest[0] === 0)) {
          this.unused = (this.unused ?? 0) + rest.length;
          return;
        }
        if (chosen === "either") chosen = rest[0] === 0x1f ? "gzip" : "zlib";
        if (!step || hasEnded) step = engine.newInflater(chosen, dictionary);
        const [output, taken, isEnd] = step(rest.subarray(0, PIECE));
        rest = rest.subarray(taken);
        hasEnded = isEnd;
        if (output.length > 0) yield output;
        else if (taken === 0 && !isEnd) break;
      }
      if (flush === FINISH && !hasEnded) throw coded(Error, "Z_BUF_ERROR", "unexpected end of file");
    },
  };
}

/** It holds all of the input until the end. */
function whole(work: (input: Uint8Array) => Uint8Array): Coder {
  let pieces: Uint8Array[] | undefined = [];
  return {
    *process(input, flush) {
      pieces?.push(Uint8Array.from(input));
      if (flush !== FINISH || !pieces) return;
      const all = Buffer.concat(pieces);
      pieces = undefined;
      yield work(all);
    },
  };
}

export function brotliCompressor({ params = {} }: Options): Coder {
  const { BROTLI_PARAM_QUALITY, BROTLI_PARAM_LGWIN, BROTLI_PARAM_MODE, BROTLI_PARAM_SIZE_HINT } = constants;
  // The last two are hints, which leave the result as valid.
  const known = [BROTLI_PARAM_QUALITY, BROTLI_PARAM_LGWIN, BROTLI_PARAM_MODE, BROTLI_PARAM_SIZE_HINT];
  const other = Object.keys(params).find((name) => !known.includes(Number(name)));
  if (other) throw unsupported(`Brotli's parameter ${other}`);
  for (const value of Object.values(params)) checkInteger("options.params[key]", value);
  const quality = Math.min(params[BROTLI_PARAM_QUALITY] ?? 11, 11);
  return whole((input) => engine.compressBrotli(input, quality, params[BROTLI_PARAM_LGWIN] ?? 22));
}

export const brotliDecompressor = (): Coder => whole(engine.decompressBrotli);
