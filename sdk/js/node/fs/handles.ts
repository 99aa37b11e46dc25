// FileHandle and Dir.
import EventEmitter from "node:events";
import { Readable, type Writable } from "node:stream";
import { abortError, coded } from "../../core/errors.ts";
import readline from "../readline.ts";
import { bytesToWrite, readFileSync, writeFileSync } from "./contents.ts";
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
import { promised, withCallback } from "./later.ts";
import { type Stats, fchmodSync, fstatSync, futimesSync } from "./metadata.ts";
import { type Dirent, readdirSync } from "./names.ts";
import { type Options, optionsOf, system, textOfPath } from "./paths.ts";
import { createReadStream, createWriteStream } from "./streams.ts";

/** `read` takes its buffer first, or among its options, or makes one. */
export function readArguments(args: any[]): [ArrayBufferView, ...unknown[]] {
  const hasOnlyOptions = args.length <= 1 && !ArrayBuffer.isView(args[0]) && typeof args[0] !== "string";
  return hasOnlyOptions ? [args[0]?.buffer ?? Buffer.alloc(16 << 10), args[0]] : [args[0], ...args.slice(1)];
}

/** This one also takes any iterable, such as a stream. */
export async function writeFile(file: any, data: any, given: unknown, flag: string): Promise<void> {
  const options = { ...optionsOf(given) };
  options.flag ||= flag;
  const isIterable =
    typeof data === "object" && !ArrayBuffer.isView(data) && (data?.[Symbol.asyncIterator] || data?.[Symbol.iterator]);
  if (!isIterable) return promised(() => writeFileSync(file, data, options), [options]);
  const fd = file instanceof FileHandle ? file.fd : openSync(file, options.flag, options.mode);
  try {
    for await (const piece of data) {
      if (options.signal?.aborted) throw abortError(options.signal);
      writeSync(fd, bytesToWrite(piece, options));
    }
  } finally {
    if (!(file instanceof FileHandle)) closeSync(fd);
  }
  return undefined;
}

export class FileHandle extends EventEmitter {
  constructor(public fd: number) {
    super();
  }

  #use<T>(work: (fd: number) => T): Promise<T> {
    return promised(() => {
      if (this.fd < 0) throw coded(Error, "EBADF", "file closed");
      return work(this.fd);
    });
  }

  read(...args: unknown[]): Promise<object> {
    const [buffer, ...rest] = readArguments(args);
    return this.#use((fd) => ({ __proto__: null, bytesRead: readSync(fd, buffer, ...rest), buffer }));
  }

  write = (buffer: unknown, ...rest: unknown[]): Promise<object> =>
    this.#use((fd) => ({ __proto__: null, bytesWritten: writeSync(fd, buffer, ...rest), buffer }));
  readv = (buffers: unknown[], at?: number): Promise<object> =>
    this.#use((fd) => ({ __proto__: null, bytesRead: readvSync(fd, buffers, at), buffers }));
  writev = (buffers: unknown[], at?: number): Promise<object> =>
    this.#use((fd) => ({ __proto__: null, bytesWritten: writevSync(fd, buffers, at), buffers }));
  readFile = (options?: unknown): Promise<unknown> => this.#use((fd) => readFileSync(fd, options));
  writeFile = (data: unknown, options?: unknown): Promise<void> => writeFile(this, data, options, "w");
  appendFile = this.writeFile;
  stat = (options?: Options): Promise<Stats> => this.#use((fd) => fstatSync(fd, options));
  truncate = (size?: number): Promise<void> => this.#use((fd) => ftruncateSync(fd, size));
  chmod = (mode: unknown): Promise<void> => this.#use((fd) => fchmodSync(fd, mode));
  utimes = (accessed: unknown, modified: unknown): Promise<void> =>
    this.#use((fd) => futimesSync(fd, accessed, modified));
  sync = (): Promise<void> => this.#use(fsyncSync);
  datasync = this.sync;
  createReadStream = (options?: Options): Readable => createReadStream(undefined, { ...options, fd: this });
  createWriteStream = (options?: Options): Writable => createWriteStream(undefined, { ...options, fd: this });
  readLines = (options?: Options): object => readline.createInterface({ input: this.createReadStream(options) });
  readableWebStream = (): object => Readable.toWeb(this.createReadStream({ autoClose: false }));

  close(): Promise<void> {
    return promised(() => {
      if (this.fd < 0) return;
      closeSync(this.fd);
      this.fd = -1;
      this.emit("close");
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

export class Dir {
  path: string;
  #entries?: Iterator<Dirent>;

  constructor(folder: unknown, options?: unknown) {
    this.path = textOfPath(folder);
    const how = { ...optionsOf(options), withFileTypes: true };
    this.#entries = system("opendir", [folder], () => readdirSync(folder, how)).values();
  }

  #open(): Iterator<Dirent> {
    if (!this.#entries) throw coded(Error, "ERR_DIR_CLOSED", "Directory handle was closed");
    return this.#entries;
  }

  readSync(): Dirent | null {
    return this.#open().next().value ?? null;
  }

  closeSync(): void {
    this.#open();
    this.#entries = undefined;
  }

  read(callback?: unknown): any {
    return callback !== undefined ? withCallback(() => this.readSync())(callback) : promised(() => this.readSync());
  }

  close(callback?: unknown): any {
    return callback !== undefined ? withCallback(() => this.closeSync())(callback) : promised(() => this.closeSync());
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Dirent> {
    try {
      for (let entry = this.readSync(); entry; entry = this.readSync()) yield entry;
    } finally {
      this.#entries = undefined;
    }
  }
}
