// The whole-file functions of node:fs, through the gate.
import bindings from "subharness-bindings";
import { dirname, join } from "./path.js";

/** @type {(binding: (...args: any[]) => any, path: string, ...args: unknown[]) => any} */
function callBinding(binding, path, ...args) {
  try {
    return binding(String(path), ...args);
  } catch (error) {
    const why = /** @type {{payload?: {code: string, message: string}}} */ (error).payload;
    throw why ? Object.assign(new Error(`${why.code}: ${why.message}, '${path}'`), { code: why.code, path }) : error;
  }
}

/** @type {(func: string, path: string, ...args: unknown[]) => any} */
const call = (func, path, ...args) => callBinding(bindings.files[func], path, ...args);

/** @typedef {number | string} Mode */

/** @type {(mode: Mode) => number} */
function bitsOf(mode) {
  const bits = typeof mode === "string" && /^[0-7]+$/.test(mode) ? parseInt(mode, 8) : mode;
  if (typeof bits !== "number" || !Number.isInteger(bits) || bits < 0) {
    const message = `a mode is a whole number or an octal string, and not ${JSON.stringify(mode)}`;
    throw Object.assign(new TypeError(message), { code: "ERR_INVALID_ARG_VALUE" });
  }
  return bits;
}

/**
 * Gives what `make` creates this mode, less the umask.
 * @type {(mode: Mode | undefined, make: () => void) => void}
 */
function withMode(mode, make) {
  if (mode === undefined) return make();
  const allowed = ~bindings.modes.umask() & 0o777;
  bindings.modes.giveNew(bitsOf(mode) & allowed, bitsOf(mode) & allowed);
  try {
    make();
  } finally {
    bindings.modes.giveNew(0o666 & allowed, allowed);
  }
}

/** @type {Record<string, number>} */
const KIND_BITS = { file: 0o100000, folder: 0o40000, link: 0o120000 };

/** With no Buffer here, these bytes at least print as their text. */
class Bytes extends Uint8Array {
  toString() {
    return new TextDecoder().decode(this);
  }
}

/** @type {(kind: string) => Record<"isFile" | "isDirectory" | "isSymbolicLink", () => boolean>} */
const kindOf = (kind) => ({
  isFile: () => kind === "file",
  isDirectory: () => kind === "folder",
  isSymbolicLink: () => kind === "link",
});

/** @type {(content: string | Uint8Array) => Uint8Array} */
const bytesOf = (content) => (typeof content === "string" ? new TextEncoder().encode(content) : content);

/** @type {(path: string, follow: boolean) => {size: number, mode: number, mtimeMs: number, mtime: Date} & ReturnType<typeof kindOf>} */
function look(path, follow) {
  const { kind, size, modified } = call("look", path, follow);
  const mode = (KIND_BITS[kind] ?? 0) | bindings.modes.lastSeen();
  return { size: Number(size), mode, mtimeMs: modified, mtime: new Date(modified), ...kindOf(kind) };
}

/** @type {(path: string, options?: string | {encoding?: string}) => string | Uint8Array} */
export function readFileSync(path, options) {
  const bytes = call("read", path);
  const encoding = typeof options === "string" ? options : options?.encoding;
  return encoding ? new TextDecoder(encoding).decode(bytes) : new Bytes(bytes);
}

/** @type {(path: string, content: string | Uint8Array, options?: {flag?: string, mode?: Mode}) => void} */
export const writeFileSync = (path, content, options) =>
  withMode(options?.mode, () => call("write", path, bytesOf(content), options?.flag === "a"));
/** @type {(path: string, content: string | Uint8Array, options?: {mode?: Mode}) => void} */
export const appendFileSync = (path, content, options) => writeFileSync(path, content, { flag: "a", mode: options?.mode });
/** @type {(path: string, mode: Mode) => void} */
export const chmodSync = (path, mode) => callBinding(bindings.modes.set, path, bitsOf(mode));
/** @type {(path: string) => ReturnType<typeof look>} */
export const statSync = (path) => look(path, true);
/** @type {(path: string) => ReturnType<typeof look>} */
export const lstatSync = (path) => look(path, false);
/** @type {(from: string, to: string) => void} */
export const renameSync = (from, to) => call("rename", from, String(to));
/** @type {(path: string) => void} */
export const unlinkSync = (path) => call("remove", path, false);
/** @type {(path: string) => void} */
export const rmdirSync = (path) => call("remove", path, true);

/** @type {(from: string, to: string) => void} */
export function copyFileSync(from, to) {
  const content = readFileSync(from);
  const mode = statSync(from).mode & 0o777;
  writeFileSync(to, content, { mode });
  if ((statSync(to).mode & 0o777) !== mode) chmodSync(to, mode);
}

/** @type {(path: string) => boolean} */
export function existsSync(path) {
  try {
    return Boolean(statSync(path));
  } catch {
    return false;
  }
}

/** @type {(path: string, options?: {withFileTypes?: boolean, recursive?: boolean}) => any[]} */
export function readdirSync(path, options = {}) {
  return /** @type {[string, string][]} */ (call("list", path)).flatMap(([name, kind]) => {
    const inside = options.recursive && kind === "folder" ? readdirSync(join(path, name), options) : [];
    if (options.withFileTypes) return [{ name, parentPath: path, ...kindOf(kind) }, ...inside];
    return [name, ...inside.map((inner) => join(name, inner))];
  });
}

/** @type {(path: string, options?: Mode | {recursive?: boolean, mode?: Mode}) => void} */
export function mkdirSync(path, options = {}) {
  const { recursive, mode } = typeof options === "object" ? options : { recursive: false, mode: options };
  withMode(mode, () => makeFolder(path, recursive));
}

/** @type {(path: string, recursive?: boolean) => void} */
function makeFolder(path, recursive) {
  try {
    call("makeFolder", path);
  } catch (error) {
    const { code } = /** @type {{code?: string}} */ (error);
    if (!recursive || (code !== "EEXIST" && code !== "ENOENT") || dirname(path) === path) throw error;
    if (code === "EEXIST") return;
    makeFolder(dirname(path), recursive);
    call("makeFolder", path);
  }
}

/** @type {(path: string, options?: {recursive?: boolean, force?: boolean}) => void} */
export function rmSync(path, { recursive, force } = {}) {
  try {
    if (!recursive || !lstatSync(path).isDirectory()) return unlinkSync(path);
    for (const name of readdirSync(path)) rmSync(join(path, name), { recursive });
    rmdirSync(path);
  } catch (error) {
    if (!force || /** @type {{code?: string}} */ (error).code !== "ENOENT") throw error;
  }
}

const blocking = {
  appendFileSync, chmodSync, copyFileSync, lstatSync, mkdirSync, readFileSync, readdirSync, renameSync, rmSync,
  rmdirSync, statSync, unlinkSync, writeFileSync,
};

/** @type {Record<string, (...args: any[]) => Promise<unknown>>} */
export const promises = Object.fromEntries(
  Object.entries(blocking).map(([name, func]) => [
    name.replace("Sync", ""),
    async (/** @type {unknown[]} */ ...args) => Reflect.apply(func, undefined, args),
  ]),
);

export default { ...blocking, existsSync, promises };
