// The global `crypto`: random values, digests, and signatures by HMAC, RSASSA-PKCS1-v1_5 and ECDSA.
import { bytesOf, define, defineClasses } from "../core/define.ts";
import { wrongType } from "../core/errors.ts";
import { digestOf, newHmac, randomUUID, timingSafeEqual } from "../node/crypto.ts";

type Algorithm = string | { name: string; hash?: Algorithm; namedCurve?: string };

const HASHES = ["MD5", "SHA-1", "SHA-256", "SHA-384", "SHA-512"];
const RSA = "RSASSA-PKCS1-v1_5";
const SIGNATURES = ["HMAC", RSA, "ECDSA"];

function nameOf(algorithm: Algorithm | undefined, known: string[]): string {
  const given = String(typeof algorithm === "object" ? algorithm.name : algorithm);
  const name = known.find((one) => one.toUpperCase() === given.toUpperCase());
  if (!name) throw new DOMException(`subharness has ${known.join(", ")} here, and not ${given}`, "NotSupportedError");
  return name;
}

const hashIn = (algorithm: Algorithm): string =>
  nameOf(typeof algorithm === "object" ? algorithm.hash : undefined, HASHES);

function checkedBytes(source: unknown): Uint8Array {
  const bytes = bytesOf(source);
  if (!bytes) throw wrongType("data", "an instance of ArrayBuffer, Buffer, TypedArray, or DataView", source);
  return bytes;
}

/** An HMAC key's bytes, or the engine's key. */
const materials = new WeakMap<CryptoKey, Uint8Array | EngineKey>();

class CryptoKey {
  constructor(
    readonly type: string,
    readonly algorithm: { name: string; [detail: string]: unknown },
    readonly extractable: boolean,
    readonly usages: string[],
  ) {}
}

function fromJwk(family: string, jwk: Record<string, string>): EngineKey | undefined {
  const parts = (names: string[]): Uint8Array[] =>
    names.filter((name) => jwk[name]).map((name) => engine.fromBase64(jwk[name]));
  if (family === "RSA") return engine.importKey(family, "numbers", parts(["n", "e", "d", "p", "q"]));
  if (jwk.d) return engine.importKey(family, "numbers", parts(["d"]));
  return engine.importKey(family, "raw", [Buffer.concat([Uint8Array.of(4), ...parts(["x", "y"])])]);
}

function importKey(format: string, data: any, algorithm: Algorithm, extractable: boolean, usages: string[]): CryptoKey {
  const name = nameOf(algorithm, SIGNATURES);
  let material;
  let key;
  if (name === "HMAC") {
    material = format === "jwk" ? engine.fromBase64(data.k) : Uint8Array.from(checkedBytes(data));
    key = new CryptoKey(
      "secret",
      { name, hash: { name: hashIn(algorithm) }, length: material.length * 8 },
      extractable,
      usages,
    );
  } else {
    const family = name === RSA ? "RSA" : String((algorithm as any).namedCurve);
    material = format === "jwk" ? fromJwk(family, data) : engine.importKey(family, format, [checkedBytes(data)]);
    if (!material) throw new DOMException("Invalid keyData", "DataError");
    const { modulusLength, publicExponent } = material;
    const details =
      name === RSA ? { modulusLength, publicExponent, hash: { name: hashIn(algorithm) } } : { namedCurve: family };
    key = new CryptoKey(material.sign ? "private" : "public", { name, ...details }, extractable, usages);
  }
  materials.set(key, material);
  return key;
}

/** Gives the key's material, and the hash that goes with it. */
function use(usage: string, algorithm: Algorithm, key: CryptoKey): [Uint8Array | EngineKey, string] {
  const name = nameOf(algorithm, SIGNATURES);
  const material = materials.get(key);
  if (!material) throw wrongType("key", "an instance of CryptoKey", key);
  const isOfOtherType = key.type === (usage === "sign" ? "public" : "private");
  if (key.algorithm.name !== name || !key.usages.includes(usage) || isOfOtherType) {
    throw new DOMException(`Unable to use this key to ${usage}`, "InvalidAccessError");
  }
  return [material, hashIn(name === "ECDSA" ? algorithm : key.algorithm)];
}

function hmacOf(hash: string, key: Uint8Array, data: unknown): Uint8Array {
  const hmac = newHmac(hash, key);
  hmac.update(checkedBytes(data));
  return hmac.digest();
}

class SubtleCrypto {
  async digest(algorithm: Algorithm, data: unknown): Promise<ArrayBufferLike> {
    return digestOf(nameOf(algorithm, HASHES), checkedBytes(data)).buffer;
  }

  async importKey(...args: Parameters<typeof importKey>): Promise<CryptoKey> {
    return importKey(...args);
  }

  async sign(algorithm: Algorithm, key: CryptoKey, data: unknown): Promise<ArrayBufferLike> {
    const [material, hash] = use("sign", algorithm, key);
    const signature =
      material instanceof Uint8Array
        ? hmacOf(hash, material, data)
        : material.sign?.(hash, digestOf(hash, checkedBytes(data)));
    if (!signature) throw new DOMException(`That key cannot sign a digest of ${hash}`, "OperationError");
    return signature.buffer;
  }

  async verify(algorithm: Algorithm, key: CryptoKey, given: unknown, data: unknown): Promise<boolean> {
    const [material, hash] = use("verify", algorithm, key);
    const signature = checkedBytes(given);
    if (!(material instanceof Uint8Array))
      return Boolean(material.verify?.(hash, digestOf(hash, checkedBytes(data)), signature));
    const right = hmacOf(hash, material, data);
    return right.length === signature.length && timingSafeEqual(right, signature);
  }
}

for (const name of [
  "decrypt",
  "deriveBits",
  "deriveKey",
  "encrypt",
  "exportKey",
  "generateKey",
  "unwrapKey",
  "wrapKey",
]) {
  const refuse = (): Promise<never> =>
    Promise.reject(new DOMException(`crypto.subtle.${name} cannot work in subharness`, "NotSupportedError"));
  define(SubtleCrypto.prototype, { [name]: refuse });
}

class Crypto {
  readonly subtle = new SubtleCrypto();

  getRandomValues<T>(target: T): T {
    if (!/Int\d/i.test(engine.className(target) ?? ""))
      throw new DOMException("The data argument must be an integer-type TypedArray", "TypeMismatchError");
    const bytes = checkedBytes(target);
    if (bytes.length > 65536) throw new DOMException("The requested length exceeds 65,536 bytes", "QuotaExceededError");
    bytes.set(engine.randomBytes(bytes.length));
    return target;
  }

  randomUUID(): string {
    return randomUUID();
  }
}

defineClasses({ Crypto, CryptoKey, SubtleCrypto });
define(globalThis, { crypto: new Crypto() });
