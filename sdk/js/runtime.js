// The shared runtime. A script is only data to it.
import { perform } from "./entry.js";
import * as fsPromises from "./fs-promises.js";
import * as fs from "./fs.js";
import * as path from "./path.js";
import * as subharness from "./subharness.js";

/** @type {Record<string, object>} */
const MODULES = { subharness, fs, "fs/promises": fsPromises, path, process: { default: globalThis.process } };
const OPENING = '(async function (__import) { "use strict"; let __default; ';
const IMPORT = /^import\s*(?:([\w$]+)\s*,?\s*)?(?:\*\s*as\s+([\w$]+)|(\{[^}]*\}))?\s*(?:from\s*)?(["'][^"']*["'])/;

/** @type {(name: string) => object} */
function load(name) {
  const plain = name.replace(/^node:/, "");
  if (Object.hasOwn(MODULES, plain)) return MODULES[plain];
  const known = "subharness, node:fs, node:fs/promises, node:path and node:process";
  throw new Error(`${name} cannot be imported: a script has ${known}, and a project can add packages`);
}

/**
 * Turns the `import` or `export` at the start of a text into a plain statement of as many lines.
 * @type {(text: string) => string}
 */
function asStatement(text) {
  const keepingLines = (/** @type {string} */ found, /** @type {string} */ plain) =>
    plain.replaceAll("\n", " ") + found.replace(/[^\n]/g, "");
  if (text.startsWith("import")) {
    return text.replace(IMPORT, (found, main, whole, named, name) => {
      const parts = [main && `{ default: ${main} }`, whole, named?.replace(/\/\/.*/g, "").replace(/\sas\s/g, ": ")];
      const bound = parts.filter(Boolean).map((part) => `const ${part} = __import(${name});`);
      return keepingLines(found, bound.join(" ") || `__import(${name});`);
    });
  }
  return text.replace(/^export(\s*\{[^}]*\}|\s+default\b|\s)/, (found, rest) => {
    if (rest.includes("{")) return keepingLines(found, `__default = ${/([\w$]+)\s+as\s+run\b/.exec(rest)?.[1]};`);
    return keepingLines(found, rest.includes("default") ? "__default =" : " ".repeat(found.length));
  });
}

/**
 * The engine loads no module at run time, so a script becomes a function's body. Its own parser says
 * where each `import` and `export` is, by refusing it, so nothing in a string or comment is touched.
 * @type {(file: string, source: string) => (importer: typeof load) => Promise<unknown>}
 */
function compile(file, source) {
  const closing = `\n;return typeof run === "function" ? run : __default })\n//# sourceURL=${file}`;
  let text = OPENING + source.replace(/^#!/, "//").replace(/\r\n?/g, "\n");
  for (;;) {
    try {
      return (0, eval)(text + closing);
    } catch (error) {
      const { message, lineNumber, columnNumber } = /** @type {any} */ (error);
      const before = text.split("\n").slice(0, lineNumber);
      const lead = [...(before.pop() ?? "")].slice(0, columnNumber - 1).join("");
      const at = [...before, lead].join("\n").length;
      const rewritten = /^(import|export) declarations/.test(message) && text.slice(0, at) + asStatement(text.slice(at));
      if (!rewritten || rewritten === text) {
        throw Object.assign(new SyntaxError(message), { stack: `@${file}:${lineNumber}:${columnNumber}` });
      }
      text = rewritten;
    }
  }
}

export const script = {
  /** @type {(name: string, source: string, input: string) => ReturnType<typeof perform>} */
  run(name, source, input) {
    const file = name.replace(/\s/g, "_");
    const place = (/** @type {string} */ frame) => (frame.includes(`@${file}:`) ? frame : undefined);
    return perform(() => compile(file, source)(load), input, place);
  },
};
