// Bundles a project's main.js with all that it imports, but for Node's modules and the SDK.
import { build } from "esbuild";
import { SourceMap, builtinModules } from "node:module";
import { basename, dirname } from "node:path";

/** For CommonJS packages, whose `require` of Node's modules stays in the bundle. */
const BANNER = 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire("/");';

/**
 * `lines` says where each line of the bundle came from, so that an error can name the project's file.
 * @type {(main: string) => Promise<{code: string, lines: ([string, number] | null)[]}>}
 */
export async function bundleProject(main) {
  const { outputFiles } = await build({
    absWorkingDir: dirname(main),
    entryPoints: [basename(main)],
    outfile: "bundle.js",
    bundle: true,
    write: false,
    format: "esm",
    sourcemap: "external",
    logLevel: "error",
    banner: { js: BANNER },
    external: ["subharness", "node:*", ...builtinModules],
  }).catch(() => process.exit(1));
  const [map, code] = outputFiles.map((/** @type {{text: string}} */ file) => file.text);

  const origins = new SourceMap(JSON.parse(map));
  /** @type {([string, number] | null)[]} */
  const lines = [];
  for (const [line, text] of code.split("\n").entries()) {
    const found = origins.findEntry(line, text.length);
    lines.push("originalSource" in found ? [found.originalSource, found.originalLine + 1] : null);
  }
  return { code, lines };
}
