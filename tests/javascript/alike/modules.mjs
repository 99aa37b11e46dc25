// What `import.meta` and `require` give a module, and Node's modules by each of their names.
import { createRequire, isBuiltin } from "node:module";
import * as path from "path";
import { argv } from "node:process";
import { fileURLToPath, pathToFileURL } from "node:url";

const require = createRequire(import.meta.url);
console.log(import.meta.url === pathToFileURL(argv[1]).href, import.meta.filename === fileURLToPath(import.meta.url));
console.log(import.meta.dirname === process.cwd(), path.basename(import.meta.resolve("./other.js")), typeof module);
console.log(require("path") === path.default, (await import("node:fs/promises")).default === require("fs").promises);
console.log(isBuiltin("node:os"), isBuiltin("test"), require.resolve("fs"));
await import("./" + "missing.js".slice(0)).catch((error) => console.log(error.code));
try {
  require("./missing");
} catch (error) {
  console.log(error.code);
}
