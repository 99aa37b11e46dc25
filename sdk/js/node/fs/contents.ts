// Whole files.
import { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE } from "unenv/dist/runtime/node/internal/fs/constants.mjs";
import { checkInteger, wrongType } from "../../core/errors.ts";
import { asBuffer } from "../buffer.ts";
import { closeSync, ftruncateSync, openSync, readPiece, writeSync } from "./descriptors.ts";
import { fchmodSync, fstatSync, statSync } from "./metadata.ts";
import { type Options, optionsOf, system, textOfPath } from "./paths.ts";

const PIECE = 1 << 20;

/** `file` is a path, a descriptor, or a FileHandle. Only what is opened here is closed. */
function withFile<T>(file: any, { flag, mode }: Options, work: (fd: number) => T): T {
  if (typeof (file?.fd ?? file) === "number") return work(file.fd ?? file);
  const fd = openSync(file, flag, mode);
  try {
    return work(fd);
  } finally {
    closeSync(fd);
  }
}

export function readFileSync(file: unknown, given?: unknown): Buffer | string {
  const options = optionsOf(given);
  const pieces: Uint8Array[] = [];
  withFile(file, options, (fd) => {
    for (let piece = readPiece(fd, PIECE); piece.length > 0; piece = readPiece(fd, PIECE)) pieces.push(piece);
  });
  const bytes = pieces.length === 1 ? asBuffer(pieces[0]) : Buffer.concat(pieces.splice(0));
  return options.encoding && options.encoding !== "buffer" ? bytes.toString(options.encoding) : bytes;
}

export function bytesToWrite(data: unknown, { encoding }: Options): ArrayBufferView {
  if (typeof data === "string") return Buffer.from(data, encoding);
  if (!ArrayBuffer.isView(data))
    throw wrongType("data", "of type string or an instance of Buffer, TypedArray, or DataView", data);
  return data;
}

export function writeFileSync(file: unknown, data: unknown, given?: unknown): void {
  const options = optionsOf(given);
  const bytes = bytesToWrite(data, options);
  withFile(file, { ...options, flag: options.flag || "w" }, (fd) => writeSync(fd, bytes));
}

export function appendFileSync(file: unknown, data: unknown, given?: unknown): void {
  const options = optionsOf(given);
  writeFileSync(file, data, { ...options, flag: options.flag || "a" });
}

export function truncateSync(path: unknown, size?: number): void {
  withFile(path, { flag: "r+" }, (fd) => ftruncateSync(fd, size));
}

function copy(source: number, to: unknown, isExclusive: boolean): void {
  const { mode, dev, ino } = fstatSync(source);
  // A folder is refused before anything is made.
  let piece = readPiece(source, PIECE);
  if (!isExclusive && isThere(to, dev, ino)) return;
  withFile(to, { flag: isExclusive ? "wx" : "w", mode: mode & 0o777 }, (target) => {
    for (; piece.length > 0; piece = readPiece(source, PIECE)) writeSync(target, piece);
    if ((fstatSync(target).mode & 0o777) !== (mode & 0o777)) fchmodSync(target, mode & 0o777);
  });
}

/** Whether a path leads to this very file, which a copy would then empty. */
function isThere(path: unknown, dev: number, ino: number): boolean {
  const found = statSync(path, { throwIfNoEntry: false });
  return found?.dev === dev && found.ino === ino;
}

export function copyFileSync(from: unknown, to: unknown, mode?: number): void {
  const flags = checkInteger("mode", mode ?? 0, 0, 7);
  system("copyfile", [from, to], () => {
    if (flags & COPYFILE_FICLONE_FORCE) throw Object.assign(new Error(), { code: "ENOTSUP" });
    withFile(textOfPath(from, "src"), {}, (source) =>
      copy(source, textOfPath(to, "dest"), Boolean(flags & COPYFILE_EXCL)),
    );
  });
}
