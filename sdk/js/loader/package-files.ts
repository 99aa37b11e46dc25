// The files of a script's packages, and the bundle that holds the usual ones compiled.
import settings from "build-settings";
import { closeSync, openSync, readSync } from "../node/fs/descriptors.ts";
import { readFileSync } from "../node/fs/contents.ts";

export const PACKAGES = "/.subharness-packages";

/** What a file compiles to. */
export interface Compiled {
  isModule: boolean;
  bytecode: Uint8Array;
}

/** A bundle is the size of this as JSON, in four bytes, then the JSON, then all the bytecode. */
export interface BundleIndex {
  /** Whether each is a module, where its bytecode starts, and its size. */
  files: Record<string, [boolean, number, number]>;
  /** The file that each import leads to, by `resolutionKey`. */
  resolutions: Record<string, string>;
  /** The names that each CommonJS file exports. */
  exportedNames: Record<string, string[]>;
}

export const packages = { areMounted: false };

let bundle: { index: BundleIndex; file: number; start: number } | undefined;

function readPart(file: number, position: number, size: number): Buffer {
  const bytes = Buffer.allocUnsafe(size);
  readSync(file, bytes, 0, size, position);
  return bytes;
}

function openBundle(): NonNullable<typeof bundle> {
  const empty = { index: { files: {}, resolutions: {}, exportedNames: {} }, file: -1, start: 0 };
  const path = `${PACKAGES}/${settings.bundleName}`;
  // It is missing while it is being made, and empty if that could not be done.
  if (kindOf(path) !== "file") return empty;
  const file = openSync(path, "r");
  const size = readPart(file, 0, 4).readUInt32LE();
  if (size > 0) return { index: JSON.parse(readPart(file, 4, size).toString()), file, start: 4 + size };
  closeSync(file);
  return empty;
}

export function bundleIndex(): BundleIndex {
  bundle ??= openBundle();
  return bundle.index;
}

export function bundled(path: string): Compiled | undefined {
  const entry = bundleIndex().files[path];
  if (!entry || !bundle) return undefined;
  const [isModule, position, size] = entry;
  return { isModule, bytecode: readPart(bundle.file, bundle.start + position, size) };
}

const kinds = new Map<string, "file" | "folder" | undefined>();

export const isInPackages = (path: string): boolean => path.startsWith(`${PACKAGES}/`);

/** Nothing outside the packages is ever looked at, so no code comes from the workspace. */
export function kindOf(path: string): "file" | "folder" | undefined {
  if (!packages.areMounted || !isInPackages(path)) return undefined;
  if (!kinds.has(path)) {
    try {
      const [mode] = engine.files.lookAt(path, true);
      kinds.set(path, (mode & 0o170000) === 0o040000 ? "folder" : "file");
    } catch {
      kinds.set(path, undefined);
    }
  }
  return kinds.get(path);
}

export const packageText = (path: string): string => String(readFileSync(path, "utf8")).replace(/^\ufeff/, "");

const manifests = new Map<string, any>();

/** A folder's package.json, if it has one. */
export function manifestIn(folder: string): any {
  const path = `${folder}/package.json`;
  if (!manifests.has(path)) manifests.set(path, kindOf(path) === "file" ? JSON.parse(packageText(path)) : undefined);
  return manifests.get(path);
}

/** The nearest folder above a file that has a package.json. */
export function scopeOf(path: string): string | undefined {
  let folder = path.slice(0, path.lastIndexOf("/"));
  while (isInPackages(folder) && !folder.endsWith("/node_modules")) {
    if (manifestIn(folder)) return folder;
    folder = folder.slice(0, folder.lastIndexOf("/"));
  }
  return undefined;
}
