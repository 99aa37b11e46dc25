// The common functions of node:path. The workspace is both the current folder and the root.

export const sep = "/";

/** @type {(path: string) => string[]} */
const names = (path) => path.split("/").filter((name) => name && name !== ".");

/** @type {(path: string) => boolean} */
export const isAbsolute = (path) => path.startsWith("/");

/** @type {(path: string) => string} */
export function normalize(path) {
  /** @type {string[]} */
  const kept = [];
  for (const name of names(path)) {
    if (name === ".." && kept.length && kept.at(-1) !== "..") kept.pop();
    else if (name !== ".." || !isAbsolute(path)) kept.push(name);
  }
  return (isAbsolute(path) ? "/" : "") + kept.join("/") || ".";
}

/** @type {(...parts: string[]) => string} */
export const join = (...parts) => normalize(parts.filter(Boolean).join("/"));
/** @type {(...parts: string[]) => string} */
export const resolve = (...parts) => parts.reduce((from, part) => join(isAbsolute(part) ? "" : from, part), "/");
/** @type {(path: string) => string} */
export const dirname = (path) => path.replace(/\/*[^/]*\/*$/, "") || (isAbsolute(path) ? "/" : ".");
/** @type {(path: string) => string} */
export const extname = (path) => /(?<=[^/])\.[^./]*$/.exec(path)?.[0] ?? "";

/** @type {(path: string, ending?: string) => string} */
export function basename(path, ending = "") {
  const name = path.replace(/\/+$/, "").split("/").at(-1) ?? "";
  return ending && name !== ending && name.endsWith(ending) ? name.slice(0, -ending.length) : name;
}

/** @type {(from: string, to: string) => string} */
export function relative(from, to) {
  const [here, there] = [names(resolve(from)), names(resolve(to))];
  const differs = here.findIndex((name, at) => name !== there[at]);
  const shared = differs < 0 ? here.length : differs;
  return [...here.slice(shared).fill(".."), ...there.slice(shared)].join("/");
}

export default { sep, basename, dirname, extname, isAbsolute, join, normalize, relative, resolve };
