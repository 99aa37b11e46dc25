// node:child_process. The shell runs one whole command at a time. So a command is run once its stdin has
// ended, or once the script has nothing else to do, and its streams then give all that it printed.
import EventEmitter from "node:events";
import { PassThrough, Writable } from "node:stream";
import { PROMISIFIED, bytesOf, define } from "../core/define.ts";
import { type CodedError, abortError, coded, lacking, unsupported } from "../core/errors.ts";
import { queueCompletion, queueWhenIdle } from "../core/loop.ts";
import { type Command, type Finished, type Options, commandOf, execute, spawnError } from "./commands.ts";
import { readFileSync, writeFileSync } from "./fs/contents.ts";

type Callback = (error: CodedError | null, stdout: Buffer | string, stderr: Buffer | string) => void;

const DEFAULT_MAX_BUFFER = 1 << 20;
let lastPid = 1;

/** A command inherits no stdin, but can be given a file. */
function stdinFromFile({ stdio }: Command): Uint8Array | undefined {
  return typeof stdio[0] === "number" && stdio[0] > 2 ? (readFileSync(stdio[0]) as Buffer) : undefined;
}

function passOn({ stdio }: Command, { stdout, stderr }: Finished): void {
  if (typeof stdio[1] === "number") writeFileSync(stdio[1], stdout);
  if (typeof stdio[2] === "number") writeFileSync(stdio[2], stderr);
}

function decoded(bytes: Buffer, encoding?: string | null): Buffer | string {
  return encoding && Buffer.isEncoding(encoding) ? bytes.toString(encoding) : bytes;
}

function runSync(command: Command): Record<string, any> {
  const { input, encoding, maxBuffer = DEFAULT_MAX_BUFFER } = command.options;
  const stdin = typeof input === "string" ? Buffer.from(input) : (bytesOf(input) ?? stdinFromFile(command));
  const ran = execute(command, "spawnSync", stdin);
  passOn(command, ran);
  const didStart = !ran.error || ran.error.code === "ETIMEDOUT";
  const piped = [ran.stdout, ran.stderr].map((bytes, at) =>
    didStart && command.stdio[at + 1] === "pipe" ? bytes : null,
  );
  if (piped.some((bytes) => bytes && bytes.length > maxBuffer)) {
    Object.assign(ran, { error: spawnError(command, "spawnSync", "ENOBUFS"), status: null, signal: "SIGTERM" });
  }
  const [stdout, stderr] = piped.map((bytes) => bytes && decoded(bytes, encoding));
  const { error, status, signal } = ran;
  const output = didStart ? [null, stdout, stderr] : null;
  return { ...(error && { error }), status, signal, output, pid: didStart ? (lastPid += 1) : 0, stdout, stderr };
}

/** `shown` is the command as the script wrote it. */
function outputOf(command: Command, shown: string): Buffer | string {
  const result = runSync(command);
  if (!command.options.stdio && result.stderr) process.stderr.write(result.stderr);
  if (!result.error && result.status === 0) return result.stdout;
  const error =
    result.error ?? new Error(`Command failed: ${shown}${result.stderr?.length ? `\n${result.stderr}` : ""}`);
  throw Object.assign(error, result);
}

class ChildProcess extends EventEmitter {
  pid = (lastPid += 1);
  exitCode: number | null = null;
  signalCode: string | null = null;
  killed = false;
  connected = false;
  stdin: Writable | null = null;
  stdout: PassThrough | null;
  stderr: PassThrough | null;
  stdio: unknown[];
  spawnfile: string;
  spawnargs: string[];
  #command: Command;
  #input: Buffer[] = [];
  #hasRun = false;
  #isFed = false;

  constructor(command: Command) {
    super();
    this.#command = command;
    this.spawnfile = command.file;
    this.spawnargs = [command.file, ...command.args];
    if (command.stdio[0] === "pipe") this.stdin = this.#newStdin();
    this.stdout = command.stdio[1] === "pipe" ? new PassThrough() : null;
    this.stderr = command.stdio[2] === "pipe" ? new PassThrough() : null;
    this.stdio = [this.stdin, this.stdout, this.stderr];
    const { signal } = command.options;
    const abort = (): void => {
      if (this.exitCode !== null || this.signalCode !== null) return;
      if (!this.#hasRun) this.kill();
      this.emit("error", abortError(signal));
    };
    if (signal?.aborted) process.nextTick(abort);
    else signal?.addEventListener("abort", abort, { once: true });
    queueWhenIdle(() => this.#runUnlessFed());
  }

  #newStdin(): Writable {
    const stdin = new Writable({
      write: (chunk, _, done) => {
        if (this.#hasRun)
          return done(coded(Error, "EPIPE", "a command gets all of its input before any output is read"));
        this.#input.push(chunk);
        return done();
      },
    });
    stdin.on("pipe", () => (this.#isFed = true));
    return stdin.on("close", () => queueWhenIdle(() => this.#run()));
  }

  /** One that is being given input waits for the end of it. */
  #runUnlessFed(): void {
    if (!this.#isFed && this.#input.length === 0) this.#run();
    else process.once("beforeExit", () => this.#run());
  }

  #run(): void {
    if (this.#hasRun) return;
    this.#hasRun = true;
    const stdin = this.#input.length > 0 ? Buffer.concat(this.#input) : stdinFromFile(this.#command);
    const ran = execute(this.#command, "spawn", stdin);
    this.killed = ran.error?.code === "ETIMEDOUT";
    if (!ran.error || this.killed) this.emit("spawn");
    this.#finish(this.killed ? { ...ran, error: undefined } : ran);
  }

  #finish(ran: Finished): void {
    passOn(this.#command, ran);
    this.stdout?.end(ran.stdout.length > 0 ? ran.stdout : undefined);
    this.stderr?.end(ran.stderr.length > 0 ? ran.stderr : undefined);
    const outputs = [this.stdout, this.stderr].flatMap((stream) => (stream && !stream.destroyed ? [stream] : []));
    const closed = Promise.all(outputs.map((stream) => new Promise((resolve) => stream.once("close", resolve))));
    queueCompletion(() => {
      this.exitCode = ran.error?.errno ?? ran.status;
      this.signalCode = ran.signal;
      this.stdin?.destroy();
      if (ran.error) this.emit("error", ran.error);
      else this.emit("exit", this.exitCode, this.signalCode);
      for (const stream of outputs) {
        if (stream.listenerCount("readable") === 0 && stream.readableFlowing === null) stream.resume();
      }
      void closed.then(() => queueCompletion(() => this.emit("close", this.exitCode, this.signalCode)));
    });
  }

  /** Only one that has not been run yet can be killed. */
  kill(signal = this.#command.options.killSignal ?? "SIGTERM"): boolean {
    const hasEnded = this.exitCode !== null || this.signalCode !== null || this.killed;
    if (hasEnded || !signal) return !hasEnded;
    if (this.#hasRun) throw unsupported("Killing a command that has begun, other than by its `timeout`,");
    this.#hasRun = true;
    this.killed = true;
    this.#finish({ status: null, signal, stdout: Buffer.alloc(0), stderr: Buffer.alloc(0) });
    return true;
  }

  ref(): void {}

  unref(): void {}
}

function runAndGather(command: Command, shown: string, callback?: Callback): ChildProcess {
  const { encoding = "utf8", maxBuffer = DEFAULT_MAX_BUFFER } = command.options;
  const child = new ChildProcess({ ...command, stdio: ["pipe", "pipe", "pipe"] });
  const pieces: Record<string, Buffer[]> = { stdout: [], stderr: [] };
  let failure: CodedError | undefined;
  for (const name of ["stdout", "stderr"] as const) {
    if (encoding && Buffer.isEncoding(encoding)) child[name]?.setEncoding(encoding);
    child[name]?.on("data", (piece) => pieces[name].push(Buffer.from(piece, encoding as BufferEncoding)));
  }
  child.on("error", (error: CodedError) => (failure = error));
  child.on("close", (code: number | null, signal: string | null) => {
    const [stdout, stderr] = Object.entries(pieces).map(([name, all]) => {
      const bytes = Buffer.concat(all);
      if (bytes.length > maxBuffer)
        failure ??= coded(RangeError, "ERR_CHILD_PROCESS_STDIO_MAXBUFFER", `${name} maxBuffer length exceeded`);
      return decoded(bytes.subarray(0, maxBuffer), encoding);
    });
    if (code !== 0)
      failure ??= Object.assign(new Error(`Command failed: ${shown}\n${stderr}`), {
        code,
        killed: child.killed,
        signal,
      });
    callback?.(failure ? Object.assign(failure, { cmd: shown }) : null, stdout, stderr);
  });
  return child;
}

const inShell = (line: string, options?: Options): Command =>
  commandOf(line, [{ ...options, shell: options?.shell || true }]);
const isCallback = (argument: unknown): boolean => typeof argument === "function";

function exec(line: string, ...rest: any[]): ChildProcess {
  return runAndGather(inShell(line, isCallback(rest[0]) ? {} : rest[0]), line, rest.find(isCallback));
}

function execFile(file: string, ...rest: any[]): ChildProcess {
  const command = commandOf(
    file,
    rest.filter((argument) => !isCallback(argument)),
  );
  return runAndGather(command, [command.file, ...command.args].join(" "), rest.find(isCallback));
}

for (const start of [exec, execFile]) {
  const promised = (first: string, ...rest: unknown[]): Promise<unknown> => {
    const { promise, resolve, reject } = Promise.withResolvers();
    const settle: Callback = (error, stdout, stderr) =>
      error ? reject(Object.assign(error, { stdout, stderr })) : resolve({ stdout, stderr });
    return Object.assign(promise, { child: start(first, ...rest, settle) });
  };
  define(start, { [PROMISIFIED]: promised });
}

export default {
  ChildProcess,
  exec,
  execFile,
  spawn: (file: string, ...rest: unknown[]) => new ChildProcess(commandOf(file, rest)),
  spawnSync: (file: string, ...rest: unknown[]) => runSync(commandOf(file, rest)),
  execSync: (line: string, options?: Options) => outputOf(inShell(line, options), line),
  execFileSync(file: string, ...rest: unknown[]): Buffer | string {
    const command = commandOf(file, rest);
    return outputOf(command, [command.file, ...command.args].join(" "));
  },
  ...lacking("child_process", "fork"),
};
