// How a run ends: with an answer, an exit, or an error that nothing caught.
import process from "node:process";
import { inspect } from "node:util";
import { nativePackageBehind } from "../loader/native.ts";
import { closeAll } from "../node/fs/descriptors.ts";
import { CloserLook, Incomplete } from "../subharness.ts";
import { guarded, hasWork, loop, runJobs, runUntil } from "./loop.ts";
import { placesIn } from "./stack.ts";
import { state } from "./state.ts";

const MOST_CAUSES = 4;

/** Thrown to leave the loop. Only the loop's own frames lie between that and its catch. */
class Stop {
  constructor(readonly error: unknown) {}
}

function log(text: string): void {
  engine.print(2, engine.encodeUtf8(`${text}\n`));
}

function gistOf(error: any): string {
  if (!(error instanceof Error)) return `it threw ${inspect(error, { breakLength: Infinity })}`;
  let gist = String(error);
  let cause = error.cause;
  for (let count = 0; cause instanceof Error && count < MOST_CAUSES; count += 1) {
    if (!gist.includes(cause.message)) gist += ` (${cause.message})`;
    cause = cause.cause;
  }
  const own = placesIn(error.stack).find((place) => state.isProject || state.ownFiles.has(place.file));
  if (!own) return gist;
  const inside = state.workspace.replace(/\/?$/, "/");
  return `${own.file.startsWith(inside) ? own.file.slice(inside.length) : own.file}:${own.line}: ${gist}`;
}

function endingFor(error: any): Ending {
  if (error instanceof CloserLook) return { kind: "closer-look", text: error.message };
  if (error instanceof Incomplete) return { kind: "incomplete", text: error.message };
  // QuickJS throws null when it has no room for an error. The host then names the limit.
  const isOutOfMemory = error?.name === "InternalError" && error.message === "out of memory";
  if (isOutOfMemory) engine.exit(false);
  log(inspect(error));
  // Every run would stop here, so it is no job for the long way.
  const native = nativePackageBehind(error);
  if (native) {
    const why = `the package ${native} needs native code, which WebAssembly cannot load`;
    return { kind: "incomplete", text: `${why}; run the script with --native` };
  }
  return { kind: "closer-look", text: gistOf(error) };
}

function onUncaught(error: unknown, origin = "uncaughtException"): void {
  if (error instanceof Stop) throw error;
  const isAnEnding = error instanceof CloserLook || error instanceof Incomplete;
  if (isAnEnding || process.listenerCount("uncaughtException") === 0) throw new Stop(error);
  try {
    (process as NodeJS.EventEmitter).emit("uncaughtException", error, origin);
  } catch (second) {
    throw new Stop(second);
  }
}

function onRejection(reason: unknown, promise: any): void {
  if (process.emit("unhandledRejection", reason, promise)) return;
  // A called script's result is what its `run` gives, whatever it has left behind.
  if (state.isMain) onUncaught(reason, "unhandledRejection");
  else log(`A rejection was not handled: ${inspect(reason)}`);
}

let hasToldOfExit = false;

function tellOfExit(status: number): void {
  if (hasToldOfExit) return;
  hasToldOfExit = true;
  process.emit("exit", status);
}

const exitStatus = (): number => Number(process.exitCode ?? 0) & 255;

/** Runs the listeners, and lands what is still open. Gives the status, which a listener can change. */
function prepareToExit(): number {
  tellOfExit(Number(process.exitCode ?? 0));
  closeAll();
  if (!state.isProject) engine.setStatus(exitStatus());
  return exitStatus();
}

process.exit = (status) => {
  if (status !== undefined) process.exitCode = status ?? undefined;
  return engine.exit(prepareToExit() === 0);
};

/** Gives the ending that `work` comes to, or else the one for its error. */
export function ending(work: () => Ending): Ending {
  loop.onUncaught = onUncaught;
  loop.onRejection = onRejection;
  loop.onHandledLate = (promise: any) => void process.emit("rejectionHandled", promise);
  try {
    return work();
  } catch (thrown) {
    const found = endingFor(thrown instanceof Stop ? thrown.error : thrown);
    try {
      tellOfExit(1);
    } catch (error) {
      log(inspect(error));
    }
    closeAll();
    return found;
  }
}

/** `start` gives the promise of a module's evaluation, or nothing for CommonJS. */
export function runAsMain(start: () => Promise<unknown> | undefined): Ending {
  let evaluation: Promise<unknown> | undefined;
  guarded(() => (evaluation = start()));
  // Node evaluates a module inside a job, so its promises come before its ticks.
  if (evaluation) runJobs();
  do {
    runUntil(() => false);
    guarded(() => process.emit("beforeExit", exitStatus()));
    runUntil(() => true);
  } while (hasWork());
  if (evaluation && engine.promiseState(evaluation).state === "pending" && process.exitCode === undefined) {
    log("Warning: Detected unsettled top-level await");
    process.exitCode = 13;
  }
  const status = prepareToExit();
  if (status === 0) return { kind: "done", text: "null" };
  return { kind: "closer-look", text: `it exited with status ${status}` };
}

/** JSON.stringify escapes only a lone surrogate in this way. It has no UTF-8, and becomes U+FFFD. */
function withoutLoneSurrogates(json: string): string {
  if (!json.includes("\\ud")) return json;
  return json.replace(/\\(?:\\|ud[89a-f][\da-f]{2})/g, (found) => (found === "\\\\" ? found : "\ufffd"));
}

/** `load` gives the program's `run`. */
export function runByCall(load: () => Promise<unknown>, input: string): Ending {
  const call = async (): Promise<string> => {
    const run = await load();
    if (typeof run !== "function") {
      throw new CloserLook("it exports no function `run(input)`; --main runs it as a main program");
    }
    return JSON.stringify(await run(JSON.parse(input))) ?? "null";
  };
  const result = call();
  result.catch(() => {});
  runUntil(() => engine.promiseState(result).state !== "pending");
  const { state: outcome, value } = engine.promiseState(result);
  if (outcome === "rejected") throw value;
  if (outcome === "pending") throw new CloserLook("its `run` waits for something that can never happen");
  tellOfExit(0);
  closeAll();
  return { kind: "done", text: withoutLoneSurrogates(value) };
}
