// The arguments that all of node:fs takes, and its errors.
import { fileURLToPath } from "node:url";
import { errno } from "unenv/dist/runtime/node/internal/os/constants.mjs";
import {
  type CodedError,
  checkInteger,
  checkSignal,
  abortError,
  coded,
  unsupported,
  wrongType,
  wrongValue,
} from "../../core/errors.ts";
import { state } from "../../core/state.ts";
import { NO_HOME } from "../os.ts";

export type Options = Record<string, any>;

const MEANINGS: Record<string, string> = {
  EACCES: "permission denied",
  EBADF: "bad file descriptor",
  EBUSY: "resource busy or locked",
  EEXIST: "file already exists",
  EFBIG: "file too large",
  EINVAL: "invalid argument",
  EIO: "i/o error",
  EISDIR: "illegal operation on a directory",
  ELOOP: "too many symbolic links encountered",
  ENAMETOOLONG: "name too long",
  ENOENT: "no such file or directory",
  ENOMEM: "not enough memory",
  ENOSPC: "no space left on device",
  ENOTDIR: "not a directory",
  ENOTEMPTY: "directory not empty",
  ENOTSUP: "operation not supported on socket",
  EROFS: "read-only file system",
  EXDEV: "cross-device link not permitted",
};

export const errorNumber = (code: string): number => -errno[code];

export function textOfPath(given: any, name = "path"): string {
  let path = given;
  if (given instanceof URL) path = fileURLToPath(given);
  if (given instanceof Uint8Array && !engine.isUtf8(given)) throw unsupported("A path that is not UTF-8");
  if (given instanceof Uint8Array) path = engine.decodeUtf8(given);
  if (typeof path !== "string") throw wrongType(name, "of type string or an instance of Buffer or URL", given);
  if (path.includes("\0")) throw wrongValue(name, path, "must be a string, Uint8Array, or URL without null bytes");
  return path;
}

/** Any `..` stays, since what it means depends on links. */
export function absolute(given: unknown): string {
  const path = textOfPath(given);
  // Packages look in the home folder unasked, and a denial for each would only be noise.
  if (path === "" || `${path}/`.startsWith(`${NO_HOME}/`)) throw coded(Error, "ENOENT", "ENOENT");
  return path.startsWith("/") ? path : `${state.cwd === "/" ? "" : state.cwd}/${path}`;
}

export function systemError(code: string, syscall: string, ...given: unknown[]): CodedError {
  const [path, dest] = given.map((one) => textOfPath(one));
  let message = `${code}: ${MEANINGS[code]}, ${syscall}`;
  if (path !== undefined) message += ` '${path}'`;
  if (dest !== undefined) message += ` -> '${dest}'`;
  const facts = {
    errno: errorNumber(code),
    code,
    syscall,
    ...(path !== undefined && { path }),
    ...(dest !== undefined && { dest }),
  };
  return Object.assign(new Error(message), facts);
}

/** Does work in the engine, and gives any error Node's shape. */
export function system<T>(syscall: string, paths: unknown[], work: () => T): T {
  try {
    return work();
  } catch (error: any) {
    throw error?.code in MEANINGS ? systemError(error.code, syscall, ...paths) : error;
  }
}

export function withInherited(given: any): Options {
  const options: Options = {};
  for (const name in given) options[name] = given[name];
  return options;
}

/** A string stands for the encoding. */
export function optionsOf(given: unknown, defaults: Options = {}): Options {
  if (given === undefined || given === null || typeof given === "function") return defaults;
  if (typeof given !== "string" && typeof given !== "object")
    throw wrongType("options", "one of type string or object", given);
  const options = typeof given === "string" ? { encoding: given } : withInherited(given);
  const { encoding, signal } = options as Options;
  if (encoding && encoding !== "buffer" && !Buffer.isEncoding(encoding))
    throw wrongValue("encoding", encoding, "is invalid encoding");
  checkSignal(signal);
  if (signal?.aborted) throw abortError(signal);
  return { ...defaults, ...options };
}

/** A file's name, in the encoding that was asked for. */
export function encodedName(name: string, { encoding }: Options): any {
  if (!encoding || encoding === "utf8") return name;
  return encoding === "buffer" ? Buffer.from(name) : Buffer.from(name).toString(encoding);
}

export function modeOf(given: unknown, otherwise?: number): number {
  const mode = given ?? otherwise;
  if (typeof mode !== "string") return checkInteger("mode", mode, 0, 2 ** 32 - 1);
  if (!/^[0-7]+$/.test(mode)) throw wrongValue("mode", mode, "must be a 32-bit unsigned integer or an octal string");
  return parseInt(mode, 8);
}

let ownUmask: number | undefined;

export function umask(given?: unknown): number {
  const before = ownUmask ?? engine.files.umask();
  ownUmask = given === undefined ? before : modeOf(given) & 0o777;
  return before;
}

/** Gives what is made next this mode, less the umask. */
export function giveNew(mode: number): void {
  const bits = mode & ~umask() & 0o777;
  engine.files.giveNew(bits, bits);
}
