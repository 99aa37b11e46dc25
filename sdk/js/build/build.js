// Makes library.txt and data.bin, which the engine starts with: node build.js BUNDLE_NAME INTERFACES [MAIN].
// With no MAIN, those of the shared runtime.
import { build } from "esbuild";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { localeData } from "./locale-data.js";
import { bundleProject } from "./project.js";

const [bundleName, interfaces, main] = process.argv.slice(2);
const root = fileURLToPath(new URL("..", import.meta.url));

/** The modules of Node that the library's own packages use, and the file that makes each. */
const MODULES = {
  assert: "assert",
  buffer: "buffer",
  crypto: "crypto",
  events: "events",
  http: "http",
  net: "absent-net",
  os: "os",
  path: "path",
  perf_hooks: "perf_hooks",
  process: "process",
  querystring: "querystring",
  stream: "stream",
  string_decoder: "string_decoder",
  url: "url",
  util: "util",
  "util/types": "types",
  worker_threads: "absent-workers",
  zlib: "zlib",
};

const { data, ...locales } = localeData();
const settings = {
  bundleName,
  interfaces: interfaces.split(","),
  project: main ? await bundleProject(main) : null,
  locales,
};

/** @type {import("esbuild").Plugin} */
const library = {
  name: "library",
  setup({ onResolve, onLoad }) {
    /** @type {(text: string) => import("esbuild").OnResolveResult} */
    const generated = (text) => ({ path: text, namespace: "generated" });
    onLoad({ filter: /^/, namespace: "generated" }, ({ path }) => ({ contents: path, resolveDir: root }));
    onResolve({ filter: /^build-settings$/ }, () => ({ path: "settings", namespace: "settings" }));
    onLoad({ filter: /^/, namespace: "settings" }, () => ({ contents: JSON.stringify(settings), loader: "json" }));
    // Its only use there is as a fallback for a global that we have.
    onResolve({ filter: /^abort-controller$/ }, () => generated("module.exports = globalThis"));
    // That file would bring in undici's own sockets.
    onResolve({ filter: /^\.\.\/\.\.\/global$/ }, () => generated("module.exports = require('./web/dispatcher.ts')"));
    // Their `exports` hide these files, and give ones that hold stubs or need WebAssembly.
    onResolve({ filter: /^(unenv|cjs-module-lexer)\// }, ({ path }) => ({ path: join(root, "node_modules", path) }));
    onResolve({ filter: /^(node:)?[a-z_]+(\/|\/types)?$/ }, ({ path, importer }) => {
      const name = path.replace(/^node:|\/$/g, "");
      // In our own files, a name without `node:` is the npm package.
      const isOurs = importer.endsWith(".ts");
      if (!Object.hasOwn(MODULES, name) || (isOurs && !path.startsWith("node:"))) return undefined;
      if (importer.includes("/safe-buffer/")) return generated("module.exports = { Buffer }");
      const file = MODULES[/** @type {keyof typeof MODULES} */ (name)];
      return generated(`module.exports = require("./node/${file}.ts").default`);
    });
  },
};

const { outputFiles } = await build({
  entryPoints: [join(root, "core/main.ts")],
  bundle: true,
  write: false,
  format: "iife",
  platform: "neutral",
  mainFields: ["module", "main"],
  keepNames: true,
  // undici cancels a body once its Response is collected, which QuickJS does at once.
  // The other name has it give Node's User-Agent.
  define: { "globalThis.FinalizationRegistry": "undefined", __UNDICI_IS_NODE__: "true" },
  legalComments: "none",
  logLevel: "error",
  plugins: [library],
}).catch(() => process.exit(1));
writeFileSync("data.bin", data);
writeFileSync("library.txt", `(function (engine) {\n${outputFiles[0].text}\n})`);
