// Open files, by number.
import * as constants from "unenv/dist/runtime/node/internal/fs/constants.mjs";
import { bytesOf } from "../../core/define.ts";
import { checkInteger, wrongType, wrongValue } from "../../core/errors.ts";
import { absolute, giveNew, modeOf, system, systemError, textOfPath } from "./paths.ts";

const { O_WRONLY, O_RDWR, O_CREAT, O_EXCL, O_TRUNC, O_APPEND, O_DIRECTORY, O_NOFOLLOW } = constants;
const STANDARD_STREAMS: Record<string, number> = { "/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2 };

interface OpenFile {
  position: number;
  appends: boolean;
  /** Which standard stream it is, if it is one. */
  stream?: number;
}

const openFiles = new Map<number, OpenFile>(
  [0, 1, 2].map((stream) => [stream, { position: 0, appends: false, stream }]),
);

export function openFile(fd: number, syscall: string): OpenFile {
  const file = openFiles.get(checkInteger("fd", fd, 0, 2 ** 31 - 1));
  if (!file) throw systemError("EBADF", syscall);
  return file;
}

function flagsOf(given: unknown): number {
  if (typeof given === "number") return given;
  const flags = String(given ?? "r");
  if (!/^(r|rs|sr|w|wx|xw|a|ax|xa|as|sa)\+?$/.test(flags)) throw wrongValue("flags", given);
  let bits = flags.includes("r") ? 0 : O_WRONLY;
  if (flags.includes("+")) bits = O_RDWR;
  if (flags.includes("w")) bits |= O_CREAT | O_TRUNC;
  if (flags.includes("a")) bits |= O_CREAT | O_APPEND;
  return flags.includes("x") ? bits | O_EXCL : bits;
}

export function openSync(path: unknown, givenFlags?: unknown, givenMode?: unknown): number {
  const stream = STANDARD_STREAMS[textOfPath(path)];
  const flags = flagsOf(givenFlags);
  const mode = modeOf(givenMode, 0o666);
  let fd = 3;
  while (openFiles.has(fd)) fd += 1;
  if (typeof stream === "number") {
    openFiles.set(fd, { position: 0, appends: false, stream });
    return fd;
  }
  const how = {
    reads: !(flags & O_WRONLY),
    writes: Boolean(flags & (O_WRONLY | O_RDWR)),
    creates: Boolean(flags & O_CREAT),
    isExclusive: Boolean(flags & O_EXCL),
    truncates: Boolean(flags & O_TRUNC),
    isFolder: Boolean(flags & O_DIRECTORY),
    follows: !(flags & O_NOFOLLOW),
  };
  if (how.creates) giveNew(mode);
  system("open", [path], () => engine.files.open(fd, absolute(path), how));
  openFiles.set(fd, { position: 0, appends: Boolean(flags & O_APPEND) });
  return fd;
}

export function closeSync(fd: number): void {
  openFile(fd, "close");
  openFiles.delete(fd);
  engine.files.close(fd);
}

/** A file lands when it is closed. */
export function closeAll(): void {
  for (const fd of openFiles.keys()) {
    if (fd > 2) closeSync(fd);
  }
}

/** `undefined` is the file's own position. */
function positionOf(given: unknown): number | undefined {
  if (given === undefined || given === null) return undefined;
  const position = checkInteger("position", typeof given === "bigint" ? Number(given) : given, -1);
  return position < 0 ? undefined : position;
}

/** Gives the next bytes, and none at the end. */
export function readPiece(fd: number, most: number, at?: number): Uint8Array {
  const file = openFile(fd, "read");
  if (file.stream === 0) return engine.readStdin(most);
  let bytes;
  try {
    bytes = engine.files.read(fd, most, at ?? file.position);
  } catch (error: any) {
    const isFolder =
      file.stream === undefined && (engine.files.lookAtOpen(fd)[0] & constants.S_IFMT) === constants.S_IFDIR;
    throw error?.code ? systemError(isFolder ? "EISDIR" : error.code, "read") : error;
  }
  if (at === undefined) file.position += bytes.length;
  return bytes;
}

/** The offset, the length and the position come one by one, or as an object. */
function partOf(buffer: unknown, rest: any[]): [Uint8Array, number | undefined] {
  const bytes = ArrayBuffer.isView(buffer) ? bytesOf(buffer) : undefined;
  if (!bytes) throw wrongType("buffer", "an instance of Buffer, TypedArray, or DataView", buffer);
  const isObject = typeof rest[0] === "object" && rest[0] !== null;
  const given = isObject ? rest[0] : { offset: rest[0], length: rest[1], position: rest[2] };
  const offset = checkInteger("offset", given.offset ?? 0, 0, bytes.length);
  const length = checkInteger("length", given.length ?? bytes.length - offset, 0, bytes.length - offset);
  return [bytes.subarray(offset, offset + length), positionOf(given.position)];
}

export function readSync(fd: number, buffer: unknown, ...rest: unknown[]): number {
  const [into, position] = partOf(buffer, rest);
  if ((buffer as Uint8Array).byteLength === 0 && rest[1])
    throw wrongValue("buffer", buffer, "is empty and cannot be written");
  let filled = 0;
  while (filled < into.length) {
    const piece = readPiece(fd, into.length - filled, position === undefined ? undefined : position + filled);
    if (piece.length === 0) break;
    into.set(piece, filled);
    filled += piece.length;
  }
  return filled;
}

/** The engine copies what it is given. */
const PIECE = 1 << 20;

export function writeSync(fd: number, data: unknown, ...rest: any[]): number {
  const file = openFile(fd, "write");
  const [bytes, position] =
    typeof data === "string" ? [Buffer.from(data, rest[1]), positionOf(rest[0])] : partOf(data, rest);
  const start = position ?? file.position;
  for (let done = 0; done < bytes.length; done += PIECE) {
    const piece = bytes.subarray(done, done + PIECE);
    if (file.stream) engine.print(file.stream, piece);
    else system("write", [], () => engine.files.write(fd, piece, file.appends ? undefined : start + done));
  }
  if (file.appends) file.position = Number.MAX_SAFE_INTEGER;
  else if (position === undefined) file.position += bytes.length;
  return bytes.length;
}

function eachOf(transfer: typeof readSync): (fd: number, buffers: unknown[], position?: unknown) => number {
  return (fd, buffers, given) => {
    if (!Array.isArray(buffers)) throw wrongType("buffers", "an ArrayBufferView[]", buffers);
    const position = positionOf(given);
    let total = 0;
    for (const buffer of buffers)
      total += transfer(fd, buffer, { position: position === undefined ? null : position + total });
    return total;
  };
}

export const readvSync = eachOf(readSync);
export const writevSync = eachOf(writeSync);

export function ftruncateSync(fd: number, size: number = 0): void {
  openFile(fd, "ftruncate");
  system("ftruncate", [], () =>
    engine.files.setSize(fd, Math.max(checkInteger("len", size, Number.MIN_SAFE_INTEGER), 0)),
  );
}

/** The host syncs each file as it lands. */
export function fsyncSync(fd: number): void {
  openFile(fd, "fsync");
}
