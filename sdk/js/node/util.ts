// node:util.
import { parseArgs } from "@pkgjs/parseargs";
import { errno } from "unenv/dist/runtime/node/internal/os/constants.mjs";
import { PROMISIFIED, define } from "../core/define.ts";
import { checkSignal, checkType, coded, lacking, wrongType, wrongValue } from "../core/errors.ts";
import { parseEnv } from "./dotenv.ts";
import { format, formatWithOptions, inspect, stripVTControlCharacters } from "./inspect.ts";
import types from "./types.ts";

type Func = (this: unknown, ...args: any[]) => any;

function promisify(original: Func & { [PROMISIFIED]?: Func }): Func {
  checkType("original", original, "function");
  const promised: Func = function (...args) {
    return new Promise((resolve, reject) => {
      original.call(this, ...args, (error: unknown, value: unknown) => (error ? reject(error) : resolve(value)));
    });
  };
  const custom = original[PROMISIFIED];
  if (custom) checkType("util.promisify.custom", custom, "function");
  else
    Object.defineProperties(
      Object.setPrototypeOf(promised, Object.getPrototypeOf(original)),
      Object.getOwnPropertyDescriptors(original),
    );
  const chosen = custom ?? promised;
  define(chosen, { [PROMISIFIED]: chosen });
  return chosen;
}
promisify.custom = PROMISIFIED;

function callbackify(original: Func): Func {
  checkType("original", original, "function");
  const falsy = (reason: unknown): Error =>
    Object.assign(coded(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value"), { reason });
  return function (...args) {
    checkType("last argument", args.at(-1), "function");
    const callback = args.pop().bind(this);
    original.apply(this, args).then(
      (value: unknown) => process.nextTick(callback, null, value),
      (reason: unknown) => process.nextTick(callback, reason || falsy(reason)),
    );
  };
}

function inherits(child: Func, parent: Func): void {
  if (child === undefined || child === null) throw wrongType("ctor", "of type function", child);
  if (parent === undefined || parent === null) throw wrongType("superCtor", "of type function", parent);
  if (parent.prototype === undefined) throw wrongType("superCtor.prototype", "of type object", undefined);
  define(child, { super_: parent });
  Object.setPrototypeOf(child.prototype, parent.prototype);
}

const warnedCodes = new Set<string>();

function deprecate(original: Func, message: string, code?: string): Func {
  if (code !== undefined) checkType("code", code, "string");
  let hasWarned = false;
  function deprecated(this: unknown, ...args: unknown[]): unknown {
    if (!hasWarned && !warnedCodes.has(code ?? "")) process.emitWarning(message, "DeprecationWarning", code);
    hasWarned = true;
    if (code) warnedCodes.add(code);
    return new.target ? Reflect.construct(original, args, new.target) : original.apply(this, args);
  }
  if (original.prototype) deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

function debuglog(section: string): Func {
  const isOn = (): boolean => (process.env.NODE_DEBUG ?? "").toLowerCase().split(",").includes(section.toLowerCase());
  const log: Func = (...args) =>
    void (isOn() && console.error(`${section.toUpperCase()} ${process.pid}:`, format(...args)));
  return Object.defineProperty(log, "enabled", { get: isOn });
}

/** No stream here is a terminal, so colour is given only where it is forced. */
function styleText(styles: string | string[], text: string, { validateStream = true } = {}): string {
  checkType("text", text, "string");
  let styled = text;
  for (const style of [styles].flat().reverse()) {
    if (style === "none") continue;
    const codes = inspect.colors[style];
    if (!codes) throw wrongValue("format", style, `must be one of: ${Object.keys(inspect.colors).join(", ")}`);
    styled = `\u001b[${codes[0]}m${styled}\u001b[${codes[1]}m`;
  }
  return validateStream && (process.env.FORCE_COLOR ?? "0") === "0" ? text : styled;
}

const util = {
  format,
  formatWithOptions,
  inspect,
  stripVTControlCharacters,
  types,
  promisify,
  callbackify,
  inherits,
  deprecate,
  debuglog,
  debug: debuglog,
  styleText,
  parseArgs,
  parseEnv,
  TextEncoder,
  TextDecoder,
  toUSVString: (value: unknown): string => `${value}`.toWellFormed(),
  getSystemErrorName: (number: number): string =>
    Object.keys(errno).find((name) => errno[name] === -number) ?? `Unknown system error ${number}`,
  async aborted(signal: AbortSignal): Promise<void> {
    checkSignal(signal ?? null);
    if (!signal.aborted) await new Promise((resolve) => signal.addEventListener("abort", resolve));
  },
  _extend: Object.assign,
  isArray: Array.isArray,
  isBuffer: Buffer.isBuffer,
  isDate: types.isDate,
  isRegExp: types.isRegExp,
  isError: (value: unknown): boolean => value instanceof Error || types.isNativeError(value),
  isNull: (value: unknown): boolean => value === null,
  isNullOrUndefined: (value: unknown): boolean => value === null || value === undefined,
  isObject: (value: unknown): boolean => value !== null && typeof value === "object",
  isPrimitive: (value: unknown): boolean => Object(value) !== value,
  ...lacking("util", "MIMEParams MIMEType getSystemErrorMap log transferableAbortController transferableAbortSignal"),
};
for (const type of ["Boolean", "Function", "Number", "String", "Symbol", "Undefined"]) {
  Object.assign(util, { [`is${type}`]: (value: unknown) => typeof value === type.toLowerCase() });
}

export default util;
