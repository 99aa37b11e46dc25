// The suite's JavaScript guest. It does what the input says.
import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";

/** @type {Record<string, (...args: any[]) => unknown>} */
const STEPS = {
  read: (path) => readFileSync(path, "utf8"),
  write: (path) => writeFileSync(path, "x"),
  import: async (path) => (await import(path)).default,
  // The host finds this one as it loads the script. The type checker, which would miss it, does not look.
  "import-sibling": async () => (await import(`./sibling${""}`)).default,
  fetch: async (url, headers) => (await fetch(url, { headers })).text(),
  sh: (line) => execSync(line),
  exit: (status) => process.exit(status),
  variable: (name) => process.env[name],
};

for (const [verb, ...args] of JSON.parse(readFileSync(0, "utf8")).do) {
  try {
    console.log(await STEPS[verb](...args));
  } catch (error) {
    console.log("refused:", /** @type {Error} */ (error).name);
  }
}
