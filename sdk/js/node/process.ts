// node:process. Its streams are in stdio.ts, and its `exit` is in core/endings.ts.
import { define } from "../core/define.ts";
import { checkInteger, checkType, lacking } from "../core/errors.ts";
import { queueTick } from "../core/loop.ts";
import { state } from "../core/state.ts";
import { environment, replaceEnvironment } from "./environment.ts";
import EventEmitter from "./events.ts";

/** The release whose modules these follow. */
const NODE_VERSION = "20.20.0";

let exitCode: number | undefined;

function hrtime(since: [number, number] = [0, 0]): [number, number] {
  const elapsed = hrtime.bigint() - BigInt(since[0]) * 1_000_000_000n - BigInt(since[1]);
  return [Number(elapsed / 1_000_000_000n), Number(elapsed % 1_000_000_000n)];
}
hrtime.bigint = (): bigint => BigInt(Math.round(engine.now() * 1e6));

/** All of the guest's memory counts as each kind. */
function memoryUsage(): NodeJS.MemoryUsage {
  const size = engine.memorySize();
  return { rss: size, heapTotal: size, heapUsed: size, external: 0, arrayBuffers: 0 };
}
memoryUsage.rss = engine.memorySize;

function emitWarning(given: string | Error, type?: any, code?: unknown): void {
  const options = typeof type === "object" ? type : { type, code };
  const warning: any = given instanceof Error ? given : new Error(given);
  if (typeof given === "string") warning.name = typeof options.type === "string" ? options.type : "Warning";
  if (typeof options.code === "string") warning.code = options.code;
  // unenv's `url.parse` warns of what Node 20's does not.
  const isSilenced = process.noDeprecation || warning.message.startsWith("[unenv]");
  if (warning.name === "DeprecationWarning" && isSilenced) return;
  queueTick(() => process.emit("warning", warning));
}

const process: any = Object.assign(new EventEmitter(), {
  title: "node",
  argv: [],
  argv0: "node",
  execArgv: [],
  execPath: "node",
  pid: 1,
  ppid: 0,
  // Packages choose their rules for paths by this, and know no other name for POSIX's.
  platform: "linux",
  arch: "wasm32",
  version: `v${NODE_VERSION}`,
  versions: { node: NODE_VERSION, subharness: "1" },
  release: { name: "node" },
  features: {},
  config: { variables: {} },
  cwd: (): string => state.cwd,
  nextTick(callback: (...args: unknown[]) => void, ...args: unknown[]): void {
    checkType("callback", callback, "function");
    queueTick(args.length === 0 ? callback : () => callback(...args));
  },
  hrtime,
  memoryUsage,
  uptime: (): number => performance.now() / 1000,
  emitWarning,
  setSourceMapsEnabled(): void {},
  ...lacking("process", "abort binding cpuUsage dlopen kill resourceUsage"),
});

Object.defineProperties(process, {
  [Symbol.toStringTag]: { value: "process" },
  env: { enumerable: true, configurable: true, get: environment, set: replaceEnvironment },
  exitCode: {
    enumerable: true,
    get: () => exitCode,
    set(given) {
      const status = typeof given === "string" && given !== "" && !Number.isNaN(Number(given)) ? Number(given) : given;
      exitCode = status === undefined || status === null ? undefined : checkInteger("code", status, -(2 ** 31));
    },
  },
});
process.on("warning", (warning: any) => console.error(`${warning.code ? `[${warning.code}] ` : ""}${warning}`));
define(globalThis, { process });

export default process as NodeJS.Process;
