// Starts a native script as Node would from its file, but with the program's own text.
"use strict";
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { isMainThread } = require("node:worker_threads");

/** @typedef {{ own: string, shown: string }} OwnFile */

/** @type {any} */
const Module = require("node:module");
const PRIVATE = path.dirname(__dirname);
/** @type {{ main: OwnFile, siblings: OwnFile[], is_main: boolean, machine: string | null }} */
const PLAN = JSON.parse(fs.readFileSync(path.join(__dirname, "plan.json"), "utf8"));
const FILES = [PLAN.main, ...PLAN.siblings];
const SDK = path.join(PRIVATE, "own/node_modules/subharness.cjs");
const { CloserLook, Incomplete } = require(SDK);
/** A called script's last line leaves its `run` here, exported or not. */
const LEAVE_RUN = "\n;globalThis[Symbol.for('subharness.run')] = typeof run === 'function' ? run : undefined;";

/** @type {(kind: string, text: string) => void} */
const end = (kind, text) => fs.writeFileSync(path.join(PRIVATE, "ending"), `${kind}\n${text}`);

/** @param {unknown} error */
function endFor(error) {
  if (error instanceof Incomplete) end("incomplete", /** @type {Error} */ (error).message);
  else end("closer-look", error instanceof CloserLook ? /** @type {Error} */ (error).message : String(error));
}

/** @param {string} reason */
function giveUp(reason) {
  end("incomplete", reason);
  process.exit(1);
}

function checkMachine() {
  const here = `${process.platform}-${process.arch}`;
  if (PLAN.machine && PLAN.machine !== here) {
    const wayOn = "`subharness lock PROGRAM --upgrade` locks them for this one";
    giveUp(`its packages were locked for ${PLAN.machine}, and this machine is ${here}; ${wayOn}`);
  }
  const hasHooks = Module.register || Module.registerHooks;
  if (!hasHooks) giveUp(`a native script needs Node 20.6 or later, and this is ${process.version}`);
  if (FILES.some((file) => /\.[cm]?ts$/.test(file.own)) && !Reflect.get(process.features, "typescript")) {
    giveUp(`native TypeScript needs Node 22.18 or later, and this is ${process.version}`);
  }
}

function redirectImport() {
  const data = { files: FILES, sdk: SDK, lastLine: PLAN.is_main ? "" : LEAVE_RUN };
  const file = path.join(__dirname, "hooks.mjs");
  // Before 22.15 there is only the older way, which later versions warn of.
  if (!Module.registerHooks) return Module.register(pathToFileURL(file), { data });
  const { initialize, resolve, load } = require(file);
  initialize(data);
  Module.registerHooks({ resolve, load });
}

/** What `hooks.mjs` does for `import`, this does for `require`. */
function redirectRequire() {
  const resolve = Module._resolveFilename;
  /** @type {(request: string, parent: any, ...rest: unknown[]) => string} */
  Module._resolveFilename = function (request, parent, ...rest) {
    if (request === "subharness") return SDK;
    const bare = request.replace(/^npm:\/?((?:@[^/]+\/)?[^@/]+)(?:@[^/]*)?/, "$1");
    const from = FILES.find((file) => file.shown === parent?.filename);
    if (from) {
      const paths = Module._nodeModulePaths(path.dirname(from.own));
      parent = Object.assign(new Module(from.own), { filename: from.own, paths });
    }
    const named = FILES.find((file) => [file.shown, file.shown.replace(/(\/index)?\.\w+$/, "")].includes(bare));
    return resolve.call(this, named?.own ?? bare, parent, ...rest);
  };

  const compile = Module.prototype._compile;
  /** @type {(source: string, name: string, ...rest: unknown[]) => unknown} */
  Module.prototype._compile = function (source, name, ...rest) {
    const file = FILES.find((one) => one.own === name);
    if (file === PLAN.main && !PLAN.is_main) source += LEAVE_RUN;
    if (file && process.argv[1] === name) process.argv[1] = file.shown;
    return compile.call(this, source, file?.shown ?? name, ...rest);
  };
}

async function callRun() {
  const input = JSON.parse(fs.readFileSync(0, "utf8"));
  const exported = await import(pathToFileURL(PLAN.main.own).href);
  const offered = [exported.run, exported.default?.run, Reflect.get(globalThis, Symbol.for("subharness.run"))];
  const run = [...offered, exported.default].find((one) => typeof one === "function");
  end("done", JSON.stringify(await run(input)) ?? "null");
  process.exit(0);
}

// Node loads this file again for a worker or a forked child, which must not start the job anew.
const hasNotMoved = process.cwd() === process.env.SUBHARNESS_OWN_FILES;
if (isMainThread && process.argv[1] === PLAN.main.own && hasNotMoved) {
  checkMachine();
  process.chdir(process.env.SUBHARNESS_WORKSPACE ?? ".");
  process.env.PWD = process.cwd();
  process.on("uncaughtExceptionMonitor", (error) => {
    if (process.listenerCount("uncaughtException") === 0) endFor(error);
  });
  redirectImport();
  if (!PLAN.is_main) Module.runMain = callRun;
}
redirectRequire();
