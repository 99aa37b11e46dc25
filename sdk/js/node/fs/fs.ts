// node:fs and node:fs/promises, made from the functions that block.
import * as numbers from "unenv/dist/runtime/node/internal/fs/constants.mjs";
import { PROMISIFIED, define } from "../../core/define.ts";
import { checkType, lacking } from "../../core/errors.ts";
import { queueCompletion } from "../../core/loop.ts";
import { state } from "../../core/state.ts";
import { parseEnv } from "../dotenv.ts";
import util from "../util.ts";
import { appendFileSync, copyFileSync, readFileSync, truncateSync, writeFileSync } from "./contents.ts";
import { cp, cpSync } from "./copy.ts";
import {
  closeSync,
  fsyncSync,
  ftruncateSync,
  openSync,
  readSync,
  readvSync,
  writeSync,
  writevSync,
} from "./descriptors.ts";
import { Dir, FileHandle, readArguments, writeFile } from "./handles.ts";
import { promised, withCallback } from "./later.ts";
import { Stats, accessSync, chmodSync, existsSync, fchmodSync, fstatSync, futimesSync, lstatSync } from "./metadata.ts";
import { lutimesSync, secondsOf, statSync, utimesSync } from "./metadata.ts";
import { Dirent, linkSync, mkdirSync, mkdtempSync, readdirSync, readlinkSync, realpathSync } from "./names.ts";
import { renameSync, rmSync, rmdirSync, symlinkSync, unlinkSync } from "./names.ts";
import { type Options, system, systemError, umask } from "./paths.ts";
import { ReadStream, WriteStream, createReadStream, createWriteStream } from "./streams.ts";

type Func = (...args: any[]) => any;

const byPath: Record<string, Func> = {
  accessSync,
  appendFileSync,
  chmodSync,
  copyFileSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  mkdtempSync,
  openSync,
  readFileSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  rmdirSync,
  statSync,
  symlinkSync,
  truncateSync,
  unlinkSync,
  utimesSync,
  writeFileSync,
  opendirSync: (folder, options) => new Dir(folder, options),
  ...lacking("fs", "chownSync globSync lchownSync statfsSync"),
};
const byDescriptor: Record<string, Func> = {
  closeSync,
  fchmodSync,
  fstatSync,
  fsyncSync,
  ftruncateSync,
  futimesSync,
  readSync,
  readvSync,
  writeSync,
  writevSync,
  fdatasyncSync: fsyncSync,
  ...lacking("fs", "fchownSync"),
};

const constants = { ...numbers };
const { F_OK, R_OK, W_OK, X_OK } = constants;
const promises: Record<string, unknown> = { constants, ...lacking("fs", "watch") };
const fs: Record<string, any> = {
  ...byPath,
  ...byDescriptor,
  constants,
  F_OK,
  R_OK,
  W_OK,
  X_OK,
  Dir,
  Dirent,
  Stats,
  ReadStream,
  WriteStream,
  createReadStream,
  createWriteStream,
  cpSync,
  existsSync,
  promises,
  cp: util.callbackify(cp),
  openAsBlob: async (path: unknown, options?: Options) => new Blob([readFileSync(path) as string], options),
  exists(path: unknown, callback: Func): void {
    checkType("cb", callback, "function");
    const isThere = existsSync(path);
    queueCompletion(() => callback(isThere));
  },
  _toUnixTimestamp: secondsOf,
  ...lacking("fs", "unwatchFile watch watchFile"),
};

for (const [name, work] of Object.entries({ ...byPath, ...byDescriptor })) {
  const verb = name.slice(0, -"Sync".length);
  fs[verb] = withCallback(work);
  if (name in byPath) promises[verb] = (...args: unknown[]) => promised(() => work(...args), args);
}

/** These call back with a count and the buffer, and are promisified to an object of both. */
function transferring(work: Func, countName: string, bufferName: string): Func {
  const func = withCallback(work, (count, args) => [count, args[1]]);
  const promisified = (...args: unknown[]): Promise<object> =>
    promised(() => ({ [countName]: work(...args), [bufferName]: args[1] }));
  define(func, { [PROMISIFIED]: promisified });
  return func;
}

const read = transferring(readSync, "bytesRead", "buffer");
const close = fs.close;
Object.assign(fs, {
  read: (fd: number, ...rest: unknown[]) => read(fd, ...readArguments(rest.slice(0, -1)), rest.at(-1)),
  readv: transferring(readvSync, "bytesRead", "buffers"),
  write: transferring(writeSync, "bytesWritten", "buffer"),
  writev: transferring(writevSync, "bytesWritten", "buffers"),
  close: (fd: number, callback?: Func) => (callback === undefined ? closeSync(fd) : close(fd, callback)),
});
define(fs.read, {
  [PROMISIFIED]: (fd: number, ...rest: unknown[]) => (read as any)[PROMISIFIED](fd, ...readArguments(rest)),
});
define(fs.exists, { [PROMISIFIED]: (path: unknown) => promised(() => existsSync(path)) });
fs.realpath.native = fs.realpath;
Object.assign(promises, {
  cp,
  open: (path: unknown, flags?: unknown, mode?: unknown) => promised(() => new FileHandle(openSync(path, flags, mode))),
  writeFile: (file: unknown, data: unknown, options?: unknown) => writeFile(file, data, options, "w"),
  appendFile: (file: unknown, data: unknown, options?: unknown) => writeFile(file, data, options, "a"),
});

// The parts of `process` that need files.
Object.assign(process, {
  umask,
  chdir(folder: string): void {
    checkType("directory", folder, "string");
    const real = system("chdir", [state.cwd, folder], () => realpathSync(folder));
    if (!statSync(real).isDirectory()) throw systemError("ENOTDIR", "chdir", state.cwd, folder);
    state.cwd = real;
  },
  loadEnvFile(path: unknown = ".env"): void {
    for (const [name, value] of Object.entries(parseEnv(String(readFileSync(path, "utf8"))))) {
      if (!Object.hasOwn(process.env, name)) process.env[name] = value;
    }
  },
});

export default fs;
