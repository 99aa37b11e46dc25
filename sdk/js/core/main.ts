// The library's entry. It runs once, before the snapshot, and gives the engine its hooks.
import "./globals.ts";

import settings from "build-settings";
import { describeImport, loadImport, resolveImport } from "../loader/esm.ts";
import { importNow } from "../loader/importing.ts";
import { ENTRY, addOwnFiles, addProject, compiledOf } from "../loader/sources.ts";
import { loadCommonJs } from "../loader/commonjs.ts";
import { provide } from "../loader/provided.ts";
import { bundlePackages } from "../loader/bundler.ts";
import { builtins } from "../node/builtins.ts";
import * as subharness from "../subharness.ts";
import { ending, runAsMain, runByCall } from "./endings.ts";
import { trackRejection } from "./loop.ts";
import { setTimeZone, state } from "./state.ts";
import { startClock } from "../web/performance.ts";

const WORKER_GLOBALS = [
  "self",
  "location",
  "WorkerLocation",
  "addEventListener",
  "removeEventListener",
  "dispatchEvent",
];

function start(file: string): void {
  state.hasStarted = true;
  setTimeZone(engine.hostZone());
  startClock();
  process.argv = [process.execPath, file, ...engine.programArguments().slice(1)];
}

async function entryOf(file: string): Promise<unknown> {
  let exported;
  if (compiledOf(file).isModule) {
    const [evaluation, namespace] = importNow(file);
    await evaluation;
    exported = namespace();
  } else {
    exported = loadCommonJs(file, undefined);
  }
  const candidates = [exported?.run, exported?.[ENTRY], exported?.default];
  return candidates.find((candidate) => typeof candidate === "function");
}

function runScript(name: string, source: string, input: string): Ending {
  const setting = engine.describe();
  state.isMain = setting.isMain;
  state.workspace = setting.workspace;
  state.cwd = setting.workspace;
  state.hasShell = setting.hasShell;
  state.tellsOfVariables = setting.tellsOfVariables;
  const file = addOwnFiles(setting, name, source);
  start(file);
  if (!setting.isMain) return ending(() => runByCall(() => entryOf(file), input));
  // Earlier scripts may use these. In a main program, packages would take them for a browser's.
  for (const name of WORKER_GLOBALS) Reflect.deleteProperty(globalThis, name);
  const evaluate = (): Promise<unknown> | undefined => {
    if (compiledOf(file).isModule) return importNow(file)[0];
    loadCommonJs(file, undefined);
    return undefined;
  };
  return ending(() => runAsMain(evaluate));
}

provide({ ...builtins, subharness: { ...subharness }, "subharness/internal": { bundlePackages } });
const projectFile = settings.project ? addProject(settings.project) : "";

function runProject(input: string): Ending {
  state.isProject = true;
  start(projectFile);
  return ending(() => runByCall(() => entryOf(projectFile), input));
}

engine.setHooks({ runScript, runProject, trackRejection, resolveImport, loadImport, describeImport });
