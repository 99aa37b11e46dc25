// Has `import` take a native script's own files, each of which is told where it lay in the workspace.
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";

/** @type {{ files: { own: string, shown: string }[], sdk: string, lastLine: string }} */
let plan;

/** @type {(path: string) => string} */
const urlOf = (path) => pathToFileURL(path).href;

/** @type {import("node:module").InitializeHook} */
export const initialize = (data) => {
  plan = data;
};

/** @type {import("node:module").ResolveHook} */
export const resolve = (specifier, context, next) => {
  if ([...context.conditions].includes("require")) return next(specifier, context);
  const bare = specifier.replace(/^npm:\/?((?:@[^/]+\/)?[^@/]+)(?:@[^/]*)?/, "$1");
  const named = plan.files.find((file) => bare === file.shown || bare === urlOf(file.shown));
  const from = plan.files.find((file) => context.parentURL === urlOf(file.shown));
  const wanted = bare === "subharness" ? plan.sdk : named?.own;
  return next(wanted ? urlOf(wanted) : bare, from ? { ...context, parentURL: urlOf(from.own) } : context);
};

/** @type {import("node:module").LoadHook} */
export const load = (url, context, next) => {
  // It is a promise under `register`, and not under `registerHooks`.
  const loaded = next(url, context);
  return loaded instanceof Promise ? loaded.then((it) => placed(url, it)) : placed(url, loaded);
};

/** @typedef {import("node:module").LoadFnOutput} Loaded */

/** @type {(url: string, loaded: Loaded) => Loaded} */
function placed(url, loaded) {
  const file = plan.files.find((one) => url === urlOf(one.own));
  if (!file || !loaded.format?.startsWith("module")) return loaded;

  const place = { url: urlOf(file.shown), filename: file.shown, dirname: dirname(file.shown) };
  let firstLine = `Object.assign(import.meta, ${JSON.stringify(place)});`;
  let source = String(loaded.source).replace(/^#!/, "//");
  if (file === plan.files[0]) {
    firstLine += `globalThis.process.argv[1] = ${JSON.stringify(file.shown)};`;
    source += plan.lastLine;
  }
  return { ...loaded, source: firstLine + source };
}
