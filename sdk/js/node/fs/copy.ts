// `cp`, which copies a whole tree.
import path from "node:path";
import { coded } from "../../core/errors.ts";
import { copyFileSync } from "./contents.ts";
import { type Stats, chmodSync, lstatSync, statSync, utimesSync } from "./metadata.ts";
import { mkdirSync, readdirSync, readlinkSync, symlinkSync, unlinkSync } from "./names.ts";
import { type Options, textOfPath } from "./paths.ts";

function checkPair(from: string, to: string, source: Stats, target: Stats | undefined): void {
  if (target?.ino === source.ino && target?.dev === source.dev)
    throw coded(Error, "ERR_FS_CP_EINVAL", `src and dest cannot be the same ${to}`);
  if (target && source.isDirectory() && !target.isDirectory()) {
    throw coded(Error, "ERR_FS_CP_DIR_TO_NON_DIR", `Cannot overwrite non-directory ${to} with directory ${from}`);
  }
  if (target?.isDirectory() && !source.isDirectory()) {
    throw coded(Error, "ERR_FS_CP_NON_DIR_TO_DIR", `Cannot overwrite directory ${to} with non-directory ${from}`);
  }
  if (source.isDirectory() && path.resolve(to).startsWith(`${path.resolve(from)}/`)) {
    throw coded(Error, "ERR_FS_CP_EINVAL", `Cannot copy ${from} to a subdirectory of self ${to}`);
  }
}

function copyLink(from: string, to: string, isThere: boolean, options: Options): void {
  let target = readlinkSync(from);
  // Node makes the target absolute, which the host refuses. This leads to the same place.
  if (!options.verbatimSymlinks) target = path.relative(path.dirname(to), path.resolve(path.dirname(from), target));
  if (isThere) unlinkSync(to);
  symlinkSync(target || ".", to);
}

/** Yields what the filter says of each path and is given that back, so that a caller can await it. */
function* copyTree(from: string, to: string, options: Options): Generator<unknown, void, unknown> {
  if (options.filter && !(yield options.filter(from, to))) return;
  const look = options.dereference ? statSync : lstatSync;
  const source = look(from);
  const target = look(to, { throwIfNoEntry: false });
  checkPair(from, to, source, target);
  if (source.isDirectory() && !options.recursive)
    throw coded(Error, "ERR_FS_EISDIR", `Recursive option is required to copy a directory: ${from}`);
  if (!target && !statSync(path.dirname(to), { throwIfNoEntry: false }))
    mkdirSync(path.dirname(to), { recursive: true });
  if (source.isDirectory()) {
    if (!target) mkdirSync(to);
    for (const name of readdirSync(from)) yield* copyTree(path.join(from, name), path.join(to, name), options);
    if (!target && source.mode !== statSync(to).mode) chmodSync(to, source.mode & 0o777);
  } else if (source.isSymbolicLink()) {
    copyLink(from, to, Boolean(target), options);
  } else if (!target || (options.force ?? true)) {
    if (target?.isSymbolicLink()) unlinkSync(to);
    copyFileSync(from, to, options.mode);
    if (options.preserveTimestamps) utimesSync(to, source.atime, source.mtime);
  } else if (options.errorOnExist) {
    throw coded(Error, "ERR_FS_CP_EEXIST", `${to} already exists`);
  }
}

export function cpSync(from: unknown, to: unknown, options: Options = {}): void {
  const steps = copyTree(textOfPath(from, "src"), textOfPath(to, "dest"), options);
  for (let step = steps.next(); !step.done; step = steps.next(step.value)) {
    if (step.value instanceof Promise)
      throw coded(TypeError, "ERR_INVALID_RETURN_VALUE", "The filter of cpSync cannot return a promise");
  }
}

export async function cp(from: unknown, to: unknown, options: Options = {}): Promise<void> {
  const steps = copyTree(textOfPath(from, "src"), textOfPath(to, "dest"), options);
  let step = steps.next();
  while (!step.done) step = steps.next(await step.value);
}
