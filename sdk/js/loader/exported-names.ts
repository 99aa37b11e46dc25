// The names that an ES module can import from a CommonJS file, found as Node finds them.
import { parse } from "cjs-module-lexer/lexer.js";
import { bundleIndex, isInPackages } from "./package-files.ts";
import { isProvided } from "./provided.ts";
import { resolve } from "./resolve.ts";
import { textOf } from "./sources.ts";

function lexed(file: string): { exports: string[]; reexports: string[] } {
  try {
    return parse(textOf(file));
  } catch {
    return { exports: [], reexports: [] };
  }
}

export function exportedNames(file: string, seen = new Set<string>()): string[] {
  if (seen.has(file) || isProvided(file) || /\.(json|node)$/.test(file)) return [];
  seen.add(file);
  const known = isInPackages(file) ? bundleIndex().exportedNames[file] : undefined;
  if (known) return known;
  const { exports: names, reexports } = lexed(file);
  for (const specifier of reexports) {
    try {
      names.push(...exportedNames(resolve(specifier, file, "require"), seen));
    } catch {
      // The `require` itself reports it, if it is ever reached.
    }
  }
  return names;
}
