// Making, listing, moving and removing what is in a folder.
import path from "node:path";
import { checkType, coded } from "../../core/errors.ts";
import { callingFile } from "../../core/stack.ts";
import { state } from "../../core/state.ts";
import { Kinded, lstatSync, statSync } from "./metadata.ts";
import {
  type Options,
  absolute,
  encodedName,
  giveNew,
  modeOf,
  optionsOf,
  system,
  systemError,
  textOfPath,
} from "./paths.ts";

const MOST_LINKS = 40;
const LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

export class Dirent extends Kinded {
  path: string;

  constructor(
    readonly name: string,
    readonly parentPath: string,
    kind: number,
  ) {
    super(kind);
    this.path = parentPath;
  }
}

export function readdirSync(folder: unknown, given?: unknown): any[] {
  const options = optionsOf(given);
  const top = textOfPath(folder);
  // Packages search upwards from their own folder, and a denial for that would only be noise.
  if (top === "/" && state.isMain && !state.ownFiles.has(callingFile() ?? "")) return [];
  // A journal from before scripts could be main programs has one call for a listing.
  const list = state.isMain ? engine.files.list : engine.files.listInOneCall;
  const found = [];
  const folders = [""];
  for (const below of folders) {
    const parent = below ? path.join(top, below) : top;
    for (const [name, kind] of system("scandir", [parent], () => list(absolute(parent)))) {
      const entry = new Dirent(encodedName(name, options), parent, kind);
      const relative = below ? `${below}/${name}` : name;
      found.push(options.withFileTypes ? entry : encodedName(relative, options));
      if (options.recursive && entry.isDirectory()) folders.push(relative);
    }
  }
  return found;
}

/** Gives the first folder that it made. */
function makeAll(folder: string): string | undefined {
  try {
    engine.files.makeFolder(absolute(folder));
    return folder;
  } catch (error: any) {
    if (error.code === "ENOENT" && path.dirname(folder) !== folder && folder !== "") {
      const first = makeAll(path.dirname(folder));
      return [makeAll(folder), first].findLast(Boolean);
    }
    // The gate refuses to make a folder outside the whitelist, even one that is there.
    const found = ["EEXIST", "EACCES"].includes(error.code) ? statSync(folder, { throwIfNoEntry: false }) : undefined;
    if (!found?.isDirectory()) throw error;
    return undefined;
  }
}

export function mkdirSync(folder: unknown, given?: any): string | undefined {
  const { mode, recursive = false } = typeof given === "object" && given ? given : { mode: given };
  checkType("options.recursive", recursive, "boolean");
  const name = textOfPath(folder);
  giveNew(modeOf(mode, 0o777));
  return system("mkdir", [name], () => (recursive ? makeAll(name) : void engine.files.makeFolder(absolute(name))));
}

export function mkdtempSync(prefix: unknown, given?: unknown): string {
  const options = optionsOf(given);
  const start = textOfPath(prefix, "prefix");
  const name = start + Array.from(engine.randomBytes(6), (byte) => LETTERS[byte % LETTERS.length]).join("");
  giveNew(0o700);
  system("mkdtemp", [`${start}XXXXXX`], () => engine.files.makeFolder(absolute(name)));
  return encodedName(name, options);
}

export function unlinkSync(file: unknown): void {
  system("unlink", [file], () => engine.files.remove(absolute(file), false));
}

export function rmdirSync(folder: unknown, options?: Options): void {
  if (options?.recursive && lstatSync(folder).isDirectory()) rmSync(folder, options);
  else system("rmdir", [folder], () => engine.files.remove(absolute(folder), true));
}

export function rmSync(given: unknown, options?: Options): void {
  const name = textOfPath(given);
  const found = lstatSync(name, { throwIfNoEntry: !options?.force });
  if (!found) return;
  if (!found.isDirectory()) {
    unlinkSync(name);
    return;
  }
  if (!options?.recursive)
    throw coded(Error, "ERR_FS_EISDIR", `Path is a directory: rm returned EISDIR (is a directory) ${name}`);
  for (const inner of readdirSync(name)) rmSync(`${name}/${inner}`, options);
  rmdirSync(name);
}

export function renameSync(from: unknown, to: unknown): void {
  system("rename", [textOfPath(from, "oldPath"), textOfPath(to, "newPath")], () =>
    engine.files.rename(absolute(from), absolute(to)),
  );
}

export function linkSync(from: unknown, to: unknown): void {
  system("link", [from, to], () => engine.files.link(absolute(from), absolute(to)));
}

export function symlinkSync(target: unknown, link: unknown): void {
  system("symlink", [target, link], () => engine.files.symlink(textOfPath(target, "target"), absolute(link)));
}

export function readlinkSync(link: unknown, given?: unknown): string {
  const options = optionsOf(given);
  return encodedName(
    system("readlink", [link], () => engine.files.readLink(absolute(link))),
    options,
  );
}

export function realpathSync(given: unknown, options?: unknown): string {
  const names = path.resolve(textOfPath(given)).split("/");
  let real = "/";
  let links = 0;
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = path.join(real, name);
    if (next === "/" || !lstatSync(next).isSymbolicLink()) {
      real = next;
      continue;
    }
    links += 1;
    if (links > MOST_LINKS) throw systemError("ELOOP", "stat", given);
    const target = readlinkSync(next);
    if (target.startsWith("/")) real = "/";
    names.unshift(...target.split("/"));
  }
  return encodedName(real, optionsOf(options));
}
realpathSync.native = realpathSync;
