// The text of each module, and what it compiles to.
import path from "node:path";
import { preludeFor } from "../core/last-match.ts";
import { type Place, sourceMaps } from "../core/stack.ts";
import { state } from "../core/state.ts";
import { type Compiled, bundled, manifestIn, packageText, packages, scopeOf } from "./package-files.ts";

/** The export through which a called script's `run` is found, if it does not export that itself. */
export const ENTRY = "subharness entry";

const WRAPPER = "(function (exports, require, module, __filename, __dirname) {";
const FIND_ENTRY = 'typeof run === "function" ? run : undefined';
/** TypeScript is often run as CommonJS whatever its syntax, and so has these. */
const COMMONJS_NAMES = {
  require: "import.meta.require",
  module: "import.meta.module",
  __filename: "import.meta.filename",
  __dirname: "import.meta.dirname",
};

const ownSources = new Map<string, string>();
const compiled = new Map<string, Compiled>();

/** Node 20 still takes `assert` where the standard has `with`. */
const IMPORT_ASSERTION = /^(\s*(?:import|export|\})[^"'\n]*["'][^"'\n]+["']\s*)assert(?=\s*\{\s*type\b)/gm;

function compileModule(file: string, code: string): [Uint8Array, string[]] {
  const compile = (text: string): [Uint8Array, string[]] =>
    engine.compileModule(file, preludeFor(text) + text.replace(/^#!/, "//"));
  try {
    return compile(code);
  } catch (error: any) {
    const standard = code.replace(IMPORT_ASSERTION, "$1with");
    if (standard !== code) return compileModule(file, standard);
    // The engine compiles in a context of its own, whose errors are not instances of ours.
    const failure = error?.name === "SyntaxError" ? new SyntaxError(error.message) : new Error(String(error));
    failure.stack = `${failure}\n${String(error?.stack).split("\n")[0]}`;
    throw failure;
  }
}

export const script = { file: "", folder: "/" };

/** Gives the script's own path. */
export function addOwnFiles(setting: Setting, name: string, source: string): string {
  packages.areMounted = setting.hasPackages;
  script.folder = path.resolve(setting.workspace, setting.folder);
  // A script whose place is not known can have siblings above it, for which its folder needs room.
  const levelsUp = Math.max(0, ...setting.siblings.map(([file]) => file.split("../").length - 1));
  while (script.folder.split("/").filter(Boolean).length < levelsUp) script.folder = path.join(script.folder, "script");
  for (const [file, text] of [...setting.siblings, [name, source]]) {
    script.file = path.join(script.folder, file);
    ownSources.set(script.file, text);
    state.ownFiles.add(script.file);
  }
  return script.file;
}

/** Gives the name of its one module. */
export function addProject({ code, lines }: { code: string; lines: ([string, number] | null)[] }): string {
  script.file = "/main.js";
  compiled.set(script.file, { isModule: true, bytecode: compileModule(script.file, code)[0] });
  sourceMaps.set(script.file, (place) => {
    const origin = lines[place.line - 1];
    return origin ? { ...place, file: origin[0], line: origin[1] } : place;
  });
  return script.file;
}

export const isOwn = (file: string): boolean => ownSources.has(file) || file === script.file;
export const isTypeScript = (file: string): boolean => /\.[cm]?ts$/i.test(file);
export const textOf = (file: string): string => ownSources.get(file) ?? packageText(file);

function originalPlace(positions: MappedPosition[], place: Place): Place {
  const isNotAfter = ([line, column]: MappedPosition): boolean =>
    line + 1 < place.line || (line + 1 === place.line && column < place.column);
  const found = positions.findLast(isNotAfter);
  return found ? { file: place.file, line: found[2] + 1, column: found[3] + 1 } : place;
}

const isCalled = (file: string): boolean => file === script.file && !state.isMain;

function compileAsModule(file: string, code: string): [Compiled, string[]] {
  const entry = `\n;const __entry = ${FIND_ENTRY}; export { __entry as "${ENTRY}" };`;
  const [bytecode, imports] = compileModule(file, isCalled(file) ? code + entry : code);
  return [{ isModule: true, bytecode }, imports];
}

function compileAsCommonJs(file: string, code: string, isStrict: boolean): [Compiled, string[]] {
  const prelude = preludeFor(code);
  // A statement before the file's own directive would make that a plain string.
  const needsDirective = isStrict || (prelude && /^\s*["']use strict["']/m.test(code));
  const opening = `${WRAPPER}${needsDirective ? '"use strict";' : ""}${prelude}`;
  const entry = isCalled(file) ? `\n;module.exports["${ENTRY}"] = ${FIND_ENTRY};` : "";
  const bytecode = engine.compileScript(file, `${opening}${code.replace(/^#!/, "//")}${entry}\n})`);
  if (!sourceMaps.has(file)) {
    sourceMaps.set(file, (place) => (place.line === 1 ? { ...place, column: place.column - opening.length } : place));
  }
  return [{ isModule: false, bytecode }, []];
}

function compileTypeScript(file: string): [Compiled, string[]] {
  const { code, positions, isModule, globals } = engine.transpile(file, textOf(file));
  sourceMaps.set(file, (place) => originalPlace(positions, place));
  if (!isModule) return compileAsCommonJs(file, code, true);
  let declarations = "";
  for (const [name, value] of Object.entries(COMMONJS_NAMES)) {
    if (globals.includes(name)) declarations += `const ${name} = ${value};`;
  }
  return compileAsModule(file, declarations + code.replace(/^#!/, "//"));
}

/** Gives what the file compiles to, and what it imports if it is a module. */
export function compileFromText(file: string): [Compiled, string[]] {
  if (isTypeScript(file)) return compileTypeScript(file);
  const code = textOf(file);
  const scope = scopeOf(file);
  const isCommonJs = /\.cjs$/i.test(file);
  if (/\.mjs$/i.test(file) || (!isCommonJs && scope && manifestIn(scope).type === "module")) {
    return compileAsModule(file, code);
  }
  // As in Node, a file that does not say is a module only if it cannot be CommonJS.
  try {
    return compileAsCommonJs(file, code, isCalled(file) && !isCommonJs);
  } catch (error) {
    const mayBeModule = /\b(import|export|await)\b/.test(code) || /redefinition of parameter/.test(String(error));
    if (isCommonJs || !(error instanceof SyntaxError) || !mayBeModule) throw error;
    return compileAsModule(file, code);
  }
}

export function compiledOf(file: string): Compiled {
  let found = compiled.get(file);
  if (!found) {
    found = (isOwn(file) ? undefined : bundled(file)) ?? compileFromText(file)[0];
    compiled.set(file, found);
  }
  return found;
}

/** A package's bytecode is needed only once, and can be large. */
export function forgetBytecode(file: string): void {
  if (!isOwn(file)) compiled.delete(file);
}
