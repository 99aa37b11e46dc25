// Compiles what a lock's packages load as they start, and runs none of it. The loader finds and
// compiles whatever is left out, so a file that cannot be read here is only skipped.
import { exportedNames } from "./exported-names.ts";
import { type BundleIndex, PACKAGES, isInPackages, manifestIn, packages } from "./package-files.ts";
import { type How, resolutionKey, resolve } from "./resolve.ts";
import { compileFromText, textOf } from "./sources.ts";

/** Below the host's limit for the whole bundle. */
const LARGEST = 48 << 20;
/** A package with more entry points than this has one for each of its functions or locales. */
const MOST_ENTRY_POINTS = 24;
/** A wrong guess costs only room. */
const REQUIRE = /\brequire\(\s*["']([^"'\n]+)["']\s*\)/g;

function entryPointsOf(name: string): string[] {
  const subpaths = Object.keys(Object(manifestIn(`${PACKAGES}/node_modules/${name}`)?.exports));
  const plain = subpaths.filter((subpath) => subpath.startsWith("./") && !subpath.includes("*"));
  return [name, ...(plain.length > MOST_ENTRY_POINTS ? [] : plain.map((subpath) => name + subpath.slice(1)))];
}

export function bundlePackages(names: string[]): Buffer {
  packages.areMounted = true;
  const index: BundleIndex = { files: {}, resolutions: {}, exportedNames: {} };
  const pieces: Uint8Array[] = [];
  let size = 0;
  const waiting: [string, string, How][] = [];
  for (const how of ["import", "require"] as const) {
    for (const specifier of names.flatMap(entryPointsOf)) waiting.push([specifier, "/script", how]);
  }

  const add = (specifier: string, importer: string, how: How): void => {
    const file = resolve(specifier, importer, how);
    if (!isInPackages(file)) return;
    index.resolutions[resolutionKey(specifier, importer, how)] = file;
    if (!/\.[cm]?js$/.test(file)) return;
    if (!index.files[file]) {
      const [{ isModule, bytecode }, imports] = compileFromText(file);
      if (size + bytecode.length > LARGEST) return;
      index.files[file] = [isModule, size, bytecode.length];
      pieces.push(bytecode);
      size += bytecode.length;
      for (const imported of imports) waiting.push([imported, file, "import"]);
      for (const [, required] of isModule ? [] : textOf(file).matchAll(REQUIRE))
        waiting.push([required, file, "require"]);
    }
    const [isModule] = index.files[file];
    if (how === "import" && !isModule) index.exportedNames[file] ??= exportedNames(file);
  };
  for (const [specifier, importer, how] of waiting) {
    try {
      add(specifier, importer, how);
    } catch {
      // As at the top of this file.
    }
  }

  const json = Buffer.from(JSON.stringify(index));
  const head = Buffer.alloc(4);
  head.writeUInt32LE(json.length);
  return Buffer.concat([head, json, ...pieces]);
}
