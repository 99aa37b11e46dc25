// Runs one command in the host's confined shell, to its end.
import settings from "build-settings";
import path from "node:path";
import { signals } from "unenv/dist/runtime/node/internal/os/constants.mjs";
import { type CodedError, checkType, coded, unsupported, wrongType, wrongValue } from "../core/errors.ts";
import { state } from "../core/state.ts";
import { asBuffer } from "./buffer.ts";
import { SHELLS_PATH, environment, givenVariables } from "./environment.ts";
import { absolute, errorNumber } from "./fs/paths.ts";
import { existsSync } from "./fs/metadata.ts";
import { SCRATCH } from "./os.ts";

export interface Options {
  cwd?: string | URL;
  env?: NodeJS.ProcessEnv;
  shell?: boolean | string;
  stdio?: any;
  input?: unknown;
  encoding?: string | null;
  timeout?: number;
  killSignal?: string;
  maxBuffer?: number;
  signal?: AbortSignal;
  [other: string]: unknown;
}

export interface Command {
  file: string;
  args: string[];
  options: Options;
  /** For each standard stream: `pipe`, `ignore`, or a descriptor of the script's. */
  stdio: (string | number)[];
}

export interface Finished {
  status: number | null;
  signal: string | null;
  stdout: Buffer;
  stderr: Buffer;
  /** Why it did not start, or did not end. */
  error?: CodedError;
}

const DID_NOT_START =
  /^\/\S*sh: (?:line )?1: (?:exec: |cd: ).*(?<why>not found|No such file|can't cd|Permission denied).*\n$/;

const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

function stdioOf(given: any = "pipe"): (string | number)[] {
  const all = Array.isArray(given) ? given : [given, given, given];
  if (all.slice(3).some((extra) => extra && extra !== "ignore")) throw unsupported("A command's fourth stream");
  return [0, 1, 2].map((number) => {
    const one = all[number] ?? "pipe";
    if (one === "inherit") return number;
    if (one === "pipe" || one === "ignore" || typeof one === "number") return one;
    if (typeof one.fd === "number") return one.fd;
    throw wrongValue("stdio", one);
  });
}

/** Reads the arguments of `spawn`, of which the list may be left out. */
export function commandOf(file: string, rest: any[]): Command {
  checkType("file", file, "string");
  const hasList = Array.isArray(rest[0]) || rest[0] === undefined || rest[0] === null;
  const args: string[] = ((hasList && rest[0]) || []).map(String);
  const options: Options = (hasList ? rest[1] : rest[0]) ?? {};
  if (typeof options !== "object") throw wrongType("options", "of type object", options);
  for (const name of ["uid", "gid", "argv0", "detached"]) {
    if (options[name]) throw unsupported(`A command's option \`${name}\``);
  }
  const stdio = stdioOf(options.stdio);
  if (!options.shell) return { file, args, options, stdio };
  const shell = options.shell === true ? "/bin/sh" : options.shell;
  return { file: shell, args: ["-c", [file, ...args].join(" ")], options, stdio };
}

/** A command has a temporary folder of its own, and would go on without the script's files. */
function refuseScratch(words: string[]): void {
  for (const word of words) {
    const isInTmp = word.startsWith("/tmp/") && !`${word}/`.startsWith(`${state.workspace}/`);
    if (word.includes(SCRATCH) || (isInTmp && existsSync(word))) {
      throw coded(
        Error,
        "EXDEV",
        `a command cannot see the script's temporary files, so keep them in the workspace: ${word}`,
      );
    }
  }
}

function lineFor({ file, args, options }: Command): string {
  const folder = absolute(options.cwd || ".");
  refuseScratch([folder, ...args.flatMap((word) => word.split(/[\s"']+/))]);
  const steps = [];
  const inside = path.relative(state.workspace, folder);
  if (inside) steps.push(`cd ${quoted(`./${inside}`)}`);
  const own = environment();
  const wanted = { ...(options.env ?? own) };
  for (const [name, value] of Object.entries(wanted)) {
    if (value === undefined || value === givenVariables[name]) continue;
    const setting = quoted(`${name}=${value}`);
    steps.push(`export ${name === "PATH" ? setting.replace(SHELLS_PATH, `'"$PATH"'`) : setting}`);
  }
  for (const name of Object.keys(givenVariables)) {
    if (wanted[name] === undefined && name !== "PATH") steps.push(`unset ${quoted(name)}`);
  }
  steps.push(`exec ${[file, ...args].map(quoted).join(" ")}`);
  return steps.join(" && ");
}

export function spawnError({ file, args }: Command, call: string, code: string, why = ""): CodedError {
  const syscall = `${call} ${file}`;
  const error = coded(Error, code, `${syscall} ${code}${why && `: ${why}`}`);
  return Object.assign(error, { errno: errorNumber(code), syscall, path: file, spawnargs: args });
}

/** `call` names the caller in an error. */
export function execute(command: Command, call: string, stdin: Uint8Array | undefined): Finished {
  const nothing = { status: null, signal: null, stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) };
  const fail = (code: string, why?: string): Finished => ({ ...nothing, error: spawnError(command, call, code, why) });
  if (!settings.interfaces.includes("shell")) return fail("EACCES", "a command needs the entry `bash`");
  let ran;
  try {
    ran = engine.execute(lineFor(command), stdin, Math.ceil(command.options.timeout ?? 0) || undefined);
  } catch (error: any) {
    if (error.code === "denied")
      return fail("EACCES", `a command needs the entry \`bash\`, and a yes: ${error.message}`);
    return fail(error.code === "EXDEV" ? "EXDEV" : "EIO", error.message);
  }
  const [status, stdout, stderr, isCut] = ran;
  if (isCut) return fail("ENOBUFS", "it printed more than the `response` limit has room for");
  const notStarted = status ? DID_NOT_START.exec(stderr)?.groups?.why : undefined;
  const isOurLine = !command.options.shell || stderr.includes(" ./");
  if (notStarted && isOurLine) return fail(notStarted === "Permission denied" ? "EACCES" : "ENOENT");
  const printed = { stdout: asBuffer(stdout), stderr: Buffer.from(stderr) };
  if (status === undefined) {
    return { ...fail("ETIMEDOUT"), ...printed, signal: command.options.killSignal ?? "SIGTERM" };
  }
  // The shell gives a signal as a status, so only those that no program exits with are taken for one.
  const signal = ["SIGKILL", "SIGTERM", "SIGSEGV", "SIGABRT"].find((name) => 128 + signals[name] === status);
  return { ...printed, status: signal ? null : status, signal: signal ?? null };
}
