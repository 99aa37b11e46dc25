// node:os. The machine is not the script's to know.
import { UV_UDP_REUSEADDR, dlopen, errno, priority, signals } from "unenv/dist/runtime/node/internal/os/constants.mjs";
import { lacking } from "../core/errors.ts";
import { state } from "../core/state.ts";

export const SCRATCH = "/.subharness-scratch";
/** A folder that is never there. */
export const NO_HOME = "/nonexistent";

export default {
  EOL: "\n",
  devNull: "/dev/null",
  constants: { UV_UDP_REUSEADDR, dlopen, errno, priority, signals },
  tmpdir: (): string => (state.isMain && !`${state.workspace}/`.startsWith("/tmp/") ? "/tmp" : SCRATCH),
  homedir: (): string => (Object.hasOwn(process.env, "HOME") ? String(process.env.HOME) : NO_HOME),
  hostname: (): string => "localhost",
  platform: (): string => process.platform,
  arch: (): string => process.arch,
  machine: (): string => process.arch,
  type: (): string => "Linux",
  release: (): string => "0.0.0",
  version: (): string => "subharness",
  endianness: (): string => "LE",
  availableParallelism: (): number => 1,
  cpus: (): object[] => [{ model: "WebAssembly", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } }],
  ...lacking("os", "freemem getPriority loadavg networkInterfaces setPriority totalmem uptime userInfo"),
};
