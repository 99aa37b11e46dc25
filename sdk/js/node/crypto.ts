// node:crypto: hashes and random values.
import { Transform } from "node:stream";
import { bytesOf, define, tag } from "../core/define.ts";
import { checkInteger, checkType, coded, lacking, outOfRange, unsupported, wrongType } from "../core/errors.ts";
import { queueCompletion } from "../core/loop.ts";
import { asBuffer } from "./buffer.ts";

type Callback = (error: Error | null, value?: any) => void;

/** Each hash's block size. */
const HASHES: Record<string, number> = {
  md5: 64,
  sha1: 64,
  sha224: 64,
  sha256: 64,
  sha384: 128,
  sha512: 128,
  "sha512-224": 128,
  "sha512-256": 128,
  "sha3-224": 144,
  "sha3-256": 136,
  "sha3-384": 104,
  "sha3-512": 72,
};

function bytesIn(name: string, data: unknown, encoding?: BufferEncoding): Uint8Array {
  const bytes = typeof data === "string" ? Buffer.from(data, encoding) : bytesOf(data);
  if (!bytes) throw wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", data);
  return bytes;
}

function knownName(algorithm: string): string {
  checkType("algorithm", algorithm, "string");
  return algorithm.toLowerCase().replace(/^rsa-/, "").replace(/^sha-/, "sha").replace("/", "-");
}

export function newHash(algorithm: string): EngineHash {
  const hash = engine.newHash(knownName(algorithm));
  if (!hash) throw unsupported(`The hash ${algorithm}`);
  return hash;
}

export function digestOf(algorithm: string, bytes: Uint8Array): Uint8Array {
  const hash = newHash(algorithm);
  hash.update(bytes);
  return hash.digest();
}

function keyed(inner: EngineHash, outer: EngineHash): EngineHash {
  const digest = (): Uint8Array => {
    const last = outer.copy();
    last.update(inner.digest());
    return last.digest();
  };
  return { update: inner.update, copy: () => keyed(inner.copy(), outer), digest };
}

export function newHmac(algorithm: string, key: Uint8Array): EngineHash {
  const inner = newHash(algorithm);
  const outer = newHash(algorithm);
  const block = new Uint8Array(HASHES[knownName(algorithm)]);
  block.set(key.length > block.length ? digestOf(algorithm, key) : key);
  inner.update(block.map((byte) => byte ^ 0x36));
  outer.update(block.map((byte) => byte ^ 0x5c));
  return keyed(inner, outer);
}

function encoded(bytes: Uint8Array, encoding?: string): Buffer | string {
  return encoding && Buffer.isEncoding(encoding) ? asBuffer(bytes).toString(encoding) : asBuffer(bytes);
}

class Hash {
  #state: EngineHash;
  #isFinished = false;

  constructor(state: EngineHash) {
    this.#state = state;
  }

  #unfinished(): EngineHash {
    if (this.#isFinished) throw coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");
    return this.#state;
  }

  update(data: unknown, encoding?: BufferEncoding): this {
    this.#unfinished().update(bytesIn("data", data, encoding));
    return this;
  }

  copy(): Hash {
    return new Hash(this.#unfinished().copy());
  }

  digest(encoding?: string): Buffer | string {
    const bytes = this.#unfinished().digest();
    this.#isFinished = true;
    return encoded(bytes, encoding);
  }

  _transform(chunk: Buffer, _: string, done: () => void): void {
    this.#state.update(chunk);
    done();
  }

  _flush(done: Callback): void {
    done(null, this.#state.digest());
  }
}

// A hash is also a stream. Few are used as one, so that part is set up when its state is first needed.
Object.setPrototypeOf(Hash.prototype, Transform.prototype);
for (const name of ["_readableState", "_writableState"]) {
  Object.defineProperty(Hash.prototype, name, {
    get() {
      Reflect.apply(Transform, this, []);
      return this[name];
    },
    set(value) {
      define(this, { [name]: value });
    },
  });
}

/** Only a secret key, for HMAC. */
class KeyObject {
  readonly type = "secret";
  #bytes: Uint8Array;

  constructor(bytes: Uint8Array) {
    this.#bytes = Uint8Array.from(bytes);
  }

  get symmetricKeySize(): number {
    return this.#bytes.length;
  }

  export(): Buffer {
    return Buffer.from(this.#bytes);
  }
}

tag({ KeyObject });

/** Gives a value, or passes it to the callback if there is one. */
function giveOrCall<T>(value: T, callback: unknown): T | undefined {
  if (callback === undefined) return value;
  checkType("callback", callback, "function");
  queueCompletion(() => (callback as Callback)(null, value));
  return undefined;
}

function randomFillSync(target: any, offset = 0, size?: number): unknown {
  const width = target?.BYTES_PER_ELEMENT ?? 1;
  const bytes = bytesIn("buf", target).subarray(checkInteger("offset", offset) * width);
  bytes.set(
    engine.randomBytes(checkInteger("size", size === undefined ? bytes.length : size * width, 0, bytes.length)),
  );
  return target;
}

function randomInt(...args: any[]): number | undefined {
  const callback = typeof args.at(-1) === "function" ? args.pop() : undefined;
  const [least, end] = args[1] === undefined ? [0, args[0]] : args;
  const range = checkInteger("max", end, Number.MIN_SAFE_INTEGER) - checkInteger("min", least, Number.MIN_SAFE_INTEGER);
  if (range <= 0 || range >= 2 ** 48)
    throw outOfRange("max", `greater than the value of "min" (${least}), by less than 2 ** 48`, end);
  for (;;) {
    // A draw from the last, partial run of the range would favour its start.
    const drawn = asBuffer(engine.randomBytes(6)).readUIntBE(0, 6);
    if (drawn < 2 ** 48 - (2 ** 48 % range)) return giveOrCall(least + (drawn % range), callback);
  }
}

export function randomUUID(): string {
  const bytes = engine.randomBytes(16);
  bytes[6] = (bytes[6] & 0x0f) | 0x40;
  bytes[8] = (bytes[8] & 0x3f) | 0x80;
  return engine.toHex(bytes).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
}

export function timingSafeEqual(first: unknown, second: unknown): boolean {
  const a = bytesIn("buf1", first);
  const b = bytesIn("buf2", second);
  if (a.length !== b.length) {
    throw coded(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
  }
  return a.reduce((difference, byte, at) => difference | (byte ^ b[at]), 0) === 0;
}

export default {
  Hash,
  Hmac: Hash,
  createHash(algorithm: string, options?: { outputLength?: number }): Hash {
    if (options?.outputLength !== undefined) throw unsupported("A hash's option `outputLength`");
    return new Hash(newHash(algorithm));
  },
  createHmac: (algorithm: string, key: unknown, options?: { encoding?: BufferEncoding }) =>
    new Hash(newHmac(algorithm, key instanceof KeyObject ? key.export() : bytesIn("key", key, options?.encoding))),
  KeyObject,
  createSecretKey: (key: unknown, encoding?: BufferEncoding) => new KeyObject(bytesIn("key", key, encoding)),
  hash: (algorithm: string, data: unknown, encoding = "hex") =>
    encoded(digestOf(algorithm, bytesIn("input", data)), encoding),
  getHashes: (): string[] => Object.keys(HASHES),
  getFips: (): number => 0,
  randomBytes: (size: number, callback?: Callback) =>
    giveOrCall(asBuffer(engine.randomBytes(checkInteger("size", size, 0, 2 ** 31 - 1))), callback),
  randomFillSync,
  randomFill: (target: unknown, ...rest: any[]) =>
    giveOrCall(randomFillSync(target, ...rest.slice(0, -1)), rest.at(-1) ?? null),
  randomInt,
  randomUUID,
  timingSafeEqual,
  getRandomValues: (target: any): unknown => crypto.getRandomValues(target),
  constants: {},
  get webcrypto(): unknown {
    return globalThis.crypto;
  },
  get subtle(): unknown {
    return globalThis.crypto?.subtle;
  },
  ...lacking(
    "crypto",
    "Certificate Sign Verify X509Certificate createCipheriv createDecipheriv createDiffieHellman createECDH " +
      "createPrivateKey createPublicKey createSign createVerify diffieHellman generateKey " +
      "generateKeyPair generateKeyPairSync generateKeySync getCiphers getCurves hkdf hkdfSync pbkdf2 pbkdf2Sync " +
      "privateDecrypt privateEncrypt publicDecrypt publicEncrypt scrypt scryptSync sign verify",
  ),
};
