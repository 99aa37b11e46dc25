// Stack traces in V8's shape, which name the lines that the script's author wrote.
import { define } from "./define.ts";
import { state } from "./state.ts";

export const LIBRARY_FILE = "node:internal";

export interface Place {
  file: string;
  line: number;
  column: number;
}

type Site = NodeJS.CallSite;

/** For each file that is not run as it was written, what turns a place in it into the original. */
export const sourceMaps = new Map<string, (place: Place) => Place>();

function placeOf(site: Site): Place | undefined {
  const file = site.getFileName();
  if (!file || (file === LIBRARY_FILE && state.hasStarted)) return undefined;
  const place = { file, line: site.getLineNumber() ?? 0, column: site.getColumnNumber() ?? 0 };
  return sourceMaps.get(file)?.(place) ?? place;
}

function frameOf(site: Site): string | undefined {
  const place = placeOf(site);
  if (!place) return undefined;
  const where = `${place.file}:${place.line}:${place.column}`;
  const name = site.getFunctionName();
  return name && !name.startsWith("<") ? `${name} (${where})` : where;
}

function headingOf(error: Error): string {
  try {
    return Error.prototype.toString.call(error);
  } catch {
    return "<error>";
  }
}

/** As in Node, the heading is made when the stack is first read, by when a constructor has set the name. */
function giveStack(error: Error, frames: string): void {
  const set = (stack: unknown): void => define(error, { stack });
  let stack: string | undefined;
  Reflect.defineProperty(error, "stack", { get: () => (stack ??= headingOf(error) + frames), set, configurable: true });
}

let latestFrames = "";
let isCapturing = false;

function prepareStackTrace(error: Error, sites: Site[]): unknown {
  // The engine asks again at each frame that an error leaves, since it sees no text of its own.
  if (!isCapturing && Object.hasOwn(error, "stack")) return undefined;
  latestFrames = "";
  for (const site of sites) {
    const frame = frameOf(site);
    if (frame) latestFrames += `\n    at ${frame}`;
  }
  giveStack(error, latestFrames);
  return headingOf(error) + latestFrames;
}

const capture = Error.captureStackTrace;

/** The engine's own puts the text in place of what `giveStack` defined. */
function captureStackTrace(error: Error, above: (...args: any[]) => unknown = captureStackTrace): void {
  isCapturing = true;
  try {
    capture(error, above);
  } finally {
    isCapturing = false;
  }
  if (Error.prepareStackTrace === prepareStackTrace) giveStack(error, latestFrames);
}

/** The places that a trace names, innermost first. */
export function placesIn(stack: unknown): Place[] {
  const places = [];
  for (const [, file, line, column] of String(stack).matchAll(/^ {4}at (?:.*? \()?(.+):(\d+):(\d+)\)?$/gm)) {
    places.push({ file, line: Number(line), column: Number(column) });
  }
  return places;
}

/** The file whose code called into the library. */
export const callingFile = (): string | undefined => placesIn(new Error().stack)[0]?.file;

/** Gives QuickJS's call sites the methods that packages expect of V8's. */
function completeCallSites(): void {
  Error.prepareStackTrace = (_, sites) => sites;
  const [site] = new Error().stack as unknown as Site[];
  const methods: Record<string, unknown> = {
    toString(this: Site): string {
      return frameOf(this) ?? "native";
    },
  };
  for (const name of ["getThis", "getTypeName", "getMethodName", "getEvalOrigin"]) methods[name] = () => null;
  for (const name of ["isEval", "isConstructor", "isAsync", "isPromiseAll"]) methods[name] = () => false;
  define(Object.getPrototypeOf(site), { ...methods, isToplevel: () => true });
}

completeCallSites();
Error.prepareStackTrace = prepareStackTrace;
define(Error, { captureStackTrace });
// The library's own frames count against it, and are then left out.
Error.stackTraceLimit = 20;
