// Telling which package an error comes from, where the cause is that it needs native code.
import { type CodedError, unsupported } from "../core/errors.ts";
import { placesIn } from "../core/stack.ts";
import { isInPackages, kindOf, manifestIn } from "./package-files.ts";

const MOST_CAUSES = 8;
const FOR_ONE_MACHINE = /(linux|darwin|win32)(musl)?-(x64|arm64)/;

function packageFolderOf(file: string): string | undefined {
  return isInPackages(file) ? /^.*\/node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] : undefined;
}

const nameOf = (folder: string): string => folder.replace(/^.*\/node_modules\//, "");

export function addonError(file: string): CodedError {
  const error = unsupported(`The native addon ${file}`);
  return Object.assign(error, { code: "ERR_DLOPEN_FAILED", nativePackage: nameOf(packageFolderOf(file) ?? file) });
}

/** It builds an addon when it is installed, or has a package of one for each kind of machine. */
function isNative(folder: string): boolean {
  const { gypfile, binary, napi, optionalDependencies } = manifestIn(folder) ?? {};
  const hasPrebuilt = Object.keys(optionalDependencies ?? {}).some((name) => FOR_ONE_MACHINE.test(name));
  return Boolean(gypfile || binary || napi || hasPrebuilt || kindOf(`${folder}/binding.gyp`));
}

export function nativePackageBehind(thrown: any): string | undefined {
  let error = thrown;
  for (let count = 0; error instanceof Error && count < MOST_CAUSES; count += 1) {
    if ("nativePackage" in error) return String(error.nativePackage);
    for (const { file } of placesIn(error.stack)) {
      const folder = packageFolderOf(file);
      if (folder && isNative(folder)) return nameOf(folder);
    }
    error = error.cause;
  }
  return undefined;
}
