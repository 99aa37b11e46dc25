// Files as streams.
import { Readable, Writable } from "node:stream";
import { checkInteger, outOfRange, unsupported } from "../../core/errors.ts";
import { queueCompletion } from "../../core/loop.ts";
import { asBuffer } from "../buffer.ts";
import { closeSync, openSync, readPiece, writeSync } from "./descriptors.ts";
import { type Options, optionsOf, textOfPath, withInherited } from "./paths.ts";

type Done = (error?: any) => void;

const PIECE = 64 << 10;

/** Reports how `work` went, in a later turn. */
function later(work: () => void, done: Done): void {
  try {
    work();
    queueCompletion(done);
  } catch (error) {
    queueCompletion(() => done(error));
  }
}

/** Sets up what both kinds have, and gives the options for the stream's own constructor. */
function prepare(stream: any, path: unknown, given: unknown, flags: string): Options {
  // The stream itself reports an abort.
  const { signal, ...plain } = withInherited(typeof given === "object" ? given : {});
  const options = optionsOf(typeof given === "object" ? plain : given);
  if (options.fs) throw unsupported("A file stream's option `fs`");
  stream.fd = options.fd?.fd ?? options.fd ?? null;
  if (stream.fd === null) stream.path = Buffer.isBuffer(path) ? path : textOfPath(path);
  else checkInteger("options.fd", stream.fd);
  stream.flags = options.flags ?? flags;
  stream.mode = options.mode ?? 0o666;
  stream.start = options.start === undefined ? undefined : checkInteger("start", options.start);
  stream.pos = stream.start;
  stream._handle = typeof options.fd === "object" ? options.fd : undefined;
  stream._handle?.once("close", () => stream.destroy());
  stream.autoClose = options.autoClose ?? true;
  return { ...options, signal, autoDestroy: stream.autoClose };
}

const shared = {
  _construct(this: any, done: Done): void {
    if (this.fd !== null) return done();
    return later(
      () => (this.fd = openSync(this.path, this.flags, this.mode)),
      (error) => {
        done(error);
        if (error) return;
        this.emit("open", this.fd);
        this.emit("ready");
      },
    );
  },
  _destroy(this: any, error: Error | null, done: Done): void {
    const { fd } = this;
    this.fd = null;
    if (this._handle) this._handle.close().then(() => done(error), done);
    else
      later(
        () => fd === null || closeSync(fd),
        (failure) => done(error ?? failure),
      );
  },
};

// Both are plain functions, since graceful-fs calls them on objects of its own.

export function ReadStream(this: any, path: unknown, given?: unknown): unknown {
  const stream = this instanceof ReadStream ? this : Object.create(ReadStream.prototype);
  const options = prepare(stream, path, given, "r");
  stream.end = options.end === undefined || options.end === Infinity ? Infinity : checkInteger("end", options.end);
  if (stream.start > stream.end) throw outOfRange("start", `<= "end" (here: ${stream.end})`, stream.start);
  stream.bytesRead = 0;
  Reflect.apply(Readable, stream, [{ ...options, highWaterMark: options.highWaterMark ?? PIECE }]);
  return stream;
}

Object.setPrototypeOf(ReadStream, Readable);
Object.setPrototypeOf(ReadStream.prototype, Readable.prototype);
Object.assign(ReadStream.prototype, shared, {
  _read(this: any, size: number): void {
    const most = Math.min(size, this.end + 1 - (this.pos ?? this.bytesRead));
    let piece: Uint8Array = new Uint8Array();
    const deliver: Done = (error) => {
      if (error) return void (this.autoClose ? this.destroy(error) : this.emit("error", error));
      this.bytesRead += piece.length;
      if (this.pos !== undefined) this.pos += piece.length;
      return void this.push(piece.length > 0 ? asBuffer(piece) : null);
    };
    later(() => most > 0 && (piece = readPiece(this.fd, most, this.pos)), deliver);
  },
  close(this: any, done?: Done): void {
    if (done) this.once("close", done);
    this.destroy();
  },
});

export function WriteStream(this: any, path: unknown, given?: unknown): unknown {
  const stream = this instanceof WriteStream ? this : Object.create(WriteStream.prototype);
  const options = prepare(stream, path, given, "w");
  stream.bytesWritten = 0;
  Reflect.apply(Writable, stream, [{ ...options, decodeStrings: true, defaultEncoding: options.encoding ?? "utf8" }]);
  return stream;
}

Object.setPrototypeOf(WriteStream, Writable);
Object.setPrototypeOf(WriteStream.prototype, Writable.prototype);
Object.assign(WriteStream.prototype, shared, {
  _write(this: any, chunk: Buffer, _: string, done: Done): void {
    const write = (): void => {
      this.bytesWritten += writeSync(this.fd, chunk, { position: this.pos });
      if (this.pos !== undefined) this.pos += chunk.length;
    };
    later(write, done);
  },
  _writev(this: any, writes: { chunk: Buffer }[], done: Done): void {
    this._write(Buffer.concat(writes.map(({ chunk }) => chunk)), "", done);
  },
  close(this: any, done?: Done): void {
    if (done && this.closed) process.nextTick(done);
    else if (done) this.once("close", done);
    this.once("finish", () => this.destroy()).end();
  },
});

for (const { prototype } of [ReadStream, WriteStream]) {
  Object.defineProperty(prototype, "pending", {
    get(): boolean {
      return this.fd === null;
    },
  });
}

export function createReadStream(path: unknown, options?: unknown): Readable {
  return ReadStream.call(undefined, path, options) as Readable;
}

export function createWriteStream(path: unknown, options?: unknown): Writable {
  return WriteStream.call(undefined, path, options) as Writable;
}
