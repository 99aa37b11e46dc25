// What is known of a file, and changing its mode and times.
import * as constants from "unenv/dist/runtime/node/internal/fs/constants.mjs";
import { checkInteger, wrongType } from "../../core/errors.ts";
import { state } from "../../core/state.ts";
import { openFile } from "./descriptors.ts";
import { type Options, absolute, modeOf, system, systemError } from "./paths.ts";

const { S_IFMT, S_IFREG, S_IFDIR, S_IFLNK, S_IFCHR, S_IFIFO, R_OK, W_OK, X_OK } = constants;
const KIND = Symbol("type");

/** What both Stats and Dirent can tell. */
export class Kinded {
  constructor(kind: number) {
    Object.defineProperty(this, KIND, { value: kind });
  }

  #is(kind: number): boolean {
    return (this as any)[KIND] === kind;
  }

  isFile(): boolean {
    return this.#is(S_IFREG);
  }

  isDirectory(): boolean {
    return this.#is(S_IFDIR);
  }

  isSymbolicLink(): boolean {
    return this.#is(S_IFLNK);
  }

  isCharacterDevice(): boolean {
    return this.#is(S_IFCHR);
  }

  isFIFO(): boolean {
    return this.#is(S_IFIFO);
  }

  isBlockDevice(): boolean {
    return false;
  }

  isSocket(): boolean {
    return false;
  }
}

export class Stats extends Kinded {
  [field: string]: any;

  constructor([mode, nlink, size, atimeMs, mtimeMs, ctimeMs]: number[], identify: () => number[], { bigint }: Options) {
    super(mode & S_IFMT);
    // WASI has no owners and no time of birth. Node gives the time of change where a disk has none.
    const times = { atime: atimeMs, mtime: mtimeMs, ctime: ctimeMs, birthtime: ctimeMs };
    const numbers = { mode, nlink, uid: 0, gid: 0, rdev: 0, blksize: 4096, size, blocks: Math.ceil(size / 4096) * 8 };
    for (const [place, name] of ["dev", "ino"].entries()) {
      const get = (): number | bigint => (bigint ? BigInt(identify()[place]) : identify()[place]);
      Object.defineProperty(this, name, { get, enumerable: true, configurable: true });
      if (state.isMain) Object.defineProperty(this, name, { value: get(), writable: true });
    }
    for (const [name, value] of Object.entries(numbers)) this[name] = bigint ? BigInt(value) : value;
    for (const [name, time] of Object.entries(times)) {
      this[`${name}Ms`] = bigint ? BigInt(Math.floor(time)) : time;
      if (bigint) this[`${name}Ns`] = BigInt(Math.round(time * 1e3)) * 1000n;
    }
    for (const [name, time] of Object.entries(times)) this[name] = new Date(Math.round(time));
  }
}

function look(syscall: string, path: unknown, options: Options | undefined, follows: boolean): any {
  try {
    const whole = system(syscall, [path], () => absolute(path));
    let identity: number[] | undefined;
    // It is a second call, which a called script's earlier journals do not have. So there it waits for a use.
    const identify = (): number[] =>
      (identity ??= system(syscall, [path], () => engine.files.identityAt(whole, follows)));
    return new Stats(
      system(syscall, [path], () => engine.files.lookAt(whole, follows)),
      identify,
      options ?? {},
    );
  } catch (error: any) {
    if (options?.throwIfNoEntry === false && ["ENOENT", "ENOTDIR"].includes(error.code)) return undefined;
    throw error;
  }
}

export const statSync = (path: unknown, options?: Options): Stats => look("stat", path, options, true);
export const lstatSync = (path: unknown, options?: Options): Stats => look("lstat", path, options, false);

export function fstatSync(fd: number, options?: Options): Stats {
  if (openFile(fd, "fstat").stream !== undefined)
    return new Stats([S_IFIFO | 0o600, 1, 0, 0, 0, 0], () => [0, fd], options ?? {});
  const identity = system("fstat", [], () => engine.files.identityOfOpen(fd));
  return new Stats(
    system("fstat", [], () => engine.files.lookAtOpen(fd)),
    () => identity,
    options ?? {},
  );
}

export function existsSync(path: unknown): boolean {
  try {
    return Boolean(engine.files.lookAt(absolute(path), true));
  } catch {
    return false;
  }
}

/** It judges by the owner's bits. Whether the whitelist allows a write is known only by trying. */
export function accessSync(path: unknown, given?: number): void {
  const wanted = checkInteger("mode", given ?? 0, 0, R_OK | W_OK | X_OK);
  const [mode] = system("access", [path], () => engine.files.lookAt(absolute(path), true));
  const isKnown = (mode & 0o777) !== 0;
  if (isKnown && (wanted & ~(mode >> 6)) !== 0) throw systemError("EACCES", "access", path);
}

export function chmodSync(path: unknown, given: unknown): void {
  const mode = modeOf(given);
  system("chmod", [path], () => {
    engine.files.lookAt(absolute(path), true);
    engine.files.setModeOfLastSeen(mode);
  });
}

export function fchmodSync(fd: number, given: unknown): void {
  const mode = modeOf(given);
  openFile(fd, "fchmod");
  system("fchmod", [], () => {
    engine.files.lookAtOpen(fd);
    engine.files.setModeOfLastSeen(mode);
  });
}

export function secondsOf(time: unknown): number {
  if (time instanceof Date) return time.getTime() / 1000;
  if (typeof time === "string" && !Number.isNaN(Number(time))) return Number(time);
  if (typeof time !== "number" || !Number.isFinite(time))
    throw wrongType("time", "an instance of Date or an Time in seconds", time);
  return time < 0 ? Date.now() / 1000 : time;
}

export function utimesSync(path: unknown, accessed: unknown, modified: unknown): void {
  system("utime", [path], () => engine.files.setTimes(absolute(path), true, secondsOf(accessed), secondsOf(modified)));
}

export function lutimesSync(path: unknown, accessed: unknown, modified: unknown): void {
  system("lutime", [path], () =>
    engine.files.setTimes(absolute(path), false, secondsOf(accessed), secondsOf(modified)),
  );
}

export function futimesSync(fd: number, accessed: unknown, modified: unknown): void {
  openFile(fd, "futime");
  system("futime", [], () => engine.files.setTimesOfOpen(fd, secondsOf(accessed), secondsOf(modified)));
}
