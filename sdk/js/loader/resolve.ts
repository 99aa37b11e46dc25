// What a specifier means, by Node's rules. Only a script's own files and its packages can be found.
import path from "node:path";
import { fileURLToPath } from "node:url";
import { exports as matchExports, imports as matchImports } from "resolve.exports";
import { coded } from "../core/errors.ts";
import { PACKAGES, bundleIndex, isInPackages, kindOf, manifestIn, packages, scopeOf } from "./package-files.ts";
import { providedId } from "./provided.ts";
import { isOwn } from "./sources.ts";

export type How = "import" | "require";

/** The host looks for siblings in the same order. */
const OWN_EXTENSIONS = [".js", ".ts", ".json", ".mjs", ".mts", ".cjs", ".cts"];
const PACKAGE_EXTENSIONS = [".js", ".json", ".node"];

function findOwn(target: string, isFolder: boolean): string | undefined {
  const candidates = [];
  if (!isFolder) candidates.push(target, target.replace(/js$/, "ts"), ...OWN_EXTENSIONS.map((end) => target + end));
  candidates.push(...OWN_EXTENSIONS.map((end) => path.join(target, `index${end}`)));
  return candidates.find(isOwn);
}

function findFile(target: string): string | undefined {
  return ["", ...PACKAGE_EXTENSIONS].map((end) => target + end).find((file) => kindOf(file) === "file");
}

function findInFolder(folder: string): string | undefined {
  const main = manifestIn(folder)?.main;
  if (typeof main === "string" && main) {
    const target = path.resolve(folder, main);
    const found = findFile(target) ?? findFile(`${target}/index`);
    if (found) return found;
  }
  return findFile(`${folder}/index`);
}

function findPath(folder: string, specifier: string): string | undefined {
  const target = path.resolve(folder, specifier);
  const isFolder = /(^|\/)\.{0,2}$/.test(specifier);
  if (!isInPackages(target)) return findOwn(target, isFolder);
  return (isFolder ? undefined : findFile(target)) ?? findInFolder(target);
}

const conditionsFor = (how: How): object => ({ require: how === "require", conditions: ["module-sync"] });

function findInPackage(folder: string, subpath: string, how: How): string | undefined {
  const manifest = manifestIn(folder);
  if (manifest?.exports === undefined || manifest.exports === null) return findPath(folder, subpath);
  let targets: string[];
  try {
    targets = matchExports(manifest, subpath, conditionsFor(how));
  } catch {
    const message = `Package subpath '${subpath}' is not defined by "exports" in ${folder}/package.json`;
    throw coded(Error, "ERR_PACKAGE_PATH_NOT_EXPORTED", message);
  }
  return targets.map((target) => path.resolve(folder, target)).find((file) => kindOf(file) === "file");
}

function findPackage(folder: string, specifier: string, how: How): string | undefined {
  const [, name, rest] = /^((?:@[^/]+\/)?[^/]+)(.*)$/s.exec(specifier) ?? [];
  if (!name) return undefined;
  const scope = scopeOf(`${folder}/`);
  if (scope && manifestIn(scope).name === name && manifestIn(scope).exports)
    return findInPackage(scope, `.${rest}`, how);
  for (let above = folder; ; above = path.dirname(above)) {
    const top = isInPackages(above) ? above : PACKAGES;
    const candidate = `${top}/node_modules/${name}`;
    if (kindOf(candidate) === "folder") return findInPackage(candidate, `.${rest}`, how);
    if (top === PACKAGES) return undefined;
  }
}

function find(folder: string, specifier: string, how: How): string | undefined {
  if (specifier.startsWith("file:")) return findPath("/", fileURLToPath(specifier));
  if (/^(\/|\.\.?(\/|$))/.test(specifier)) return findPath(folder, specifier);
  if (specifier.startsWith("npm:")) {
    return findPackage(PACKAGES, specifier.replace(/^npm:\/?((?:@[^/]+\/)?[^/@]+)(@[^/]*)?/, "$1"), how);
  }
  if (!specifier.startsWith("#")) return findPackage(folder, specifier, how);
  const scope = scopeOf(`${folder}/`);
  const target = scope && matchImports(manifestIn(scope), specifier, conditionsFor(how))?.[0];
  return scope && target ? (providedId(target) ?? find(scope, target, how)) : undefined;
}

function notFound(specifier: string, importer: string, how: How): Error {
  if (specifier.startsWith("node:"))
    return coded(Error, "ERR_UNKNOWN_BUILTIN_MODULE", `No such built-in module: ${specifier}`);
  const isPath = /^(\.|\/|file:)/.test(specifier);
  const hint = isPath
    ? "A script has only the files whose paths its imports spell out; read any other with node:fs"
    : "Name its package with --with, or in the manifest's `packages`";
  const message = `Cannot find module '${specifier}' imported from ${importer}. ${hint}`;
  return coded(Error, how === "import" ? "ERR_MODULE_NOT_FOUND" : "MODULE_NOT_FOUND", message);
}

/** All of a script's own files find a package in the same place. */
export function resolutionKey(specifier: string, importer: string, how: How): string {
  const folder = isInPackages(importer) ? importer.slice(PACKAGES.length, importer.lastIndexOf("/")) : "";
  return `${how} ${folder} ${specifier}`;
}

/** Gives a file's absolute path, or the id of a module that the runtime provides. */
export function resolve(specifier: string, importer: string, how: How): string {
  let found = providedId(specifier);
  if (packages.areMounted) found ??= bundleIndex().resolutions[resolutionKey(specifier, importer, how)];
  found ??= find(importer.slice(0, importer.lastIndexOf("/")) || "/", specifier, how);
  if (!found) throw notFound(specifier, importer, how);
  return found;
}
