// The engine's hooks for ES modules. It sees any other kind of file through a wrapper.
import path from "node:path";
import { pathToFileURL } from "node:url";
import { state } from "../core/state.ts";
import { Module, loadCommonJs, moduleOfScript, requireFor } from "./commonjs.ts";
import { exportedNames } from "./exported-names.ts";
import { compileWrapper, isProvided, providedMembers, providedWrapper } from "./provided.ts";
import { resolve } from "./resolve.ts";
import { compiledOf, forgetBytecode, isOwn, isTypeScript, script, textOf } from "./sources.ts";

/** Between a file and the TypeScript file that imports it, in the id of a wrapper for that one. */
const FOR = "\n";

/** A file is looked at only once, since its bytecode is dropped when it has been loaded. */
const formats = new Map<string, boolean>();

function isModule(file: string): boolean {
  if (!formats.has(file)) formats.set(file, !/\.(json|node)$/.test(file) && compiledOf(file).isModule);
  return Boolean(formats.get(file));
}

export function resolveImport(specifier: string, importer: string): string {
  const file = resolve(specifier, importer, "import");
  if (isProvided(file) || isModule(file)) return file;
  return isOwn(importer) && isTypeScript(importer) ? file + FOR + importer : file;
}

/** TypeScript's runners let it import any member of CommonJS or JSON by name. Any word may be one. */
function namesImportedBy(importer: string): string[] {
  const lists = textOf(importer).match(/\b(?:import|export)\s*(?:[\w$]+\s*,\s*)?\{[^}]*\}/g) ?? [];
  return lists.join(" ").match(/[\p{ID_Continue}$]+/gu) ?? [];
}

export function loadImport(id: string): Uint8Array {
  const provided = providedWrapper(id);
  if (provided) return provided;
  const [file, importer] = id.split(FOR);
  if (isModule(file)) {
    const { bytecode } = compiledOf(file);
    forgetBytecode(file);
    return bytecode;
  }
  if (!importer) return compileWrapper(id, exportedNames(file));
  // They also give it the `default` of a package that was itself compiled from a module.
  const defaultExport = 'all?.__esModule && "default" in all && typeof all !== "function" ? all.default : all';
  return compileWrapper(id, [...exportedNames(file), ...namesImportedBy(importer)], defaultExport);
}

export function describeImport(meta: Record<string, unknown>, id: string): void {
  const [file] = id.split(FOR);
  if (isProvided(id)) {
    meta.load = () => providedMembers(id);
  } else if (!isModule(file)) {
    meta.load = () => loadCommonJs(file, undefined);
  } else {
    describeModule(meta, file);
  }
}

function describeModule(meta: Record<string, unknown>, file: string): void {
  meta.dirname = path.dirname(file);
  meta.filename = file;
  meta.main = state.isMain && file === script.file;
  meta.resolve = (specifier: string): string => {
    if (/^\.{0,2}\//.test(specifier)) return new URL(specifier, pathToFileURL(file)).href;
    const found = resolve(specifier, file, "import");
    return isProvided(found) ? found : pathToFileURL(found).href;
  };
  meta.url = /^[\w./@-]+$/.test(file) ? `file://${file}` : pathToFileURL(file).href;
  if (isTypeScript(file)) {
    const module = (file === script.file && moduleOfScript()) || new Module(file);
    Object.defineProperties(meta, { module: { value: module }, require: { value: requireFor(module) } });
  }
}
