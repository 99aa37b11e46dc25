// Bundles and compiles: node build.js WIT WORLD OUTPUT INTERFACES [MAIN]. With no MAIN, the runtime.
import { writeFileSync } from "node:fs";
import { SourceMap, createRequire } from "node:module";
import { basename, dirname, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";

const [witPath, worldName, output, names, main] = process.argv.slice(2);
const here = dirname(fileURLToPath(import.meta.url));
const tools = String(process.env.SUBHARNESS_TOOLS);
const { build } = createRequire(join(tools, "package.json"))("esbuild");
const { componentize, show } = await import(pathToFileURL(join(tools, "componentize.mjs")).href);

// An interface of types alone is no module.
const interfaces = names.split(",").filter((name) => name !== "types");
const imports = interfaces.map((name) => `import * as ${name} from "subharness:host/${name}@1.0.0";\n`);
writeFileSync(join(here, "bindings.js"), `${imports.join("")}export default { ${interfaces} };\n`);

const shims = { fs: "fs.js", "fs/promises": "fs-promises.js", path: "path.js" };
const aliases = Object.entries(shims).flatMap(([name, file]) => [[name, file], [`node:${name}`, file]]);
aliases.push(["subharness", "subharness.js"], ["subharness-bindings", "bindings.js"]);
const sourcePath = join(here, "bundle.js");
const { outputFiles } = await build({
  entryPoints: [join(here, main ? "project.js" : "runtime.js")],
  outfile: sourcePath,
  bundle: true,
  write: false,
  format: "esm",
  sourcemap: "external",
  logLevel: "error",
  external: ["subharness:host/*"],
  alias: { ...Object.fromEntries(aliases.map(([name, file]) => [name, join(here, file)])), "subharness-main": main ?? sourcePath },
}).catch(() => process.exit(1));
const [map, bundle] = outputFiles.map((/** @type {{text: string}} */ file) => file.text);

// Where each line of the bundle came from, so that an error can name the project's own file.
const origins = new SourceMap(JSON.parse(map));
const lines = bundle.split("\n").map((/** @type {string} */ text, /** @type {number} */ line) => {
  const found = origins.findEntry(line, text.length);
  if (!main || !("originalSource" in found) || found.originalSource === basename(found.originalSource)) return null;
  return `${relative(dirname(main), join(here, found.originalSource))}:${found.originalLine + 1}`;
});
writeFileSync(sourcePath, main ? `${bundle}\nglobalThis.subharnessLines = ${JSON.stringify(lines)};\n` : bundle);

// The compiler reads the WIT from inside a sandbox of its own.
show(here, here);
const { component } = await componentize({ sourcePath, witPath, worldName, disableFeatures: ["fetch-event"] });
writeFileSync(output, component);
