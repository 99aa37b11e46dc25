// Errors in Node's own shapes, and the one that says what this runtime lacks.

export type CodedError = Error & Record<string, any>;

export function coded(Kind: new (message: string) => Error, code: string, message: string): CodedError {
  return Object.assign(new Kind(message), { code });
}

function shown(value: unknown): string {
  if (typeof value === "string") return `'${value.length > 28 ? `${value.slice(0, 25)}...` : value}'`;
  if (typeof value === "bigint") return `${value}n`;
  return typeof value === "object" && value !== null ? Object.prototype.toString.call(value) : String(value);
}

function received(value: any): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name ?? "Object"}`;
  return `type ${typeof value} (${shown(value)})`;
}

/** `expected` completes "must be", as in "of type string". */
export function wrongType(name: string, expected: string, value: unknown): CodedError {
  const kind = name.includes(".") ? "property" : "argument";
  const message = `The "${name}" ${kind} must be ${expected}. Received ${received(value)}`;
  return coded(TypeError, "ERR_INVALID_ARG_TYPE", message);
}

export function wrongValue(name: string, value: unknown, reason = "is invalid"): CodedError {
  const kind = name.includes(".") ? "property" : "argument";
  return coded(TypeError, "ERR_INVALID_ARG_VALUE", `The ${kind} '${name}' ${reason}. Received ${shown(value)}`);
}

export function outOfRange(name: string, range: string, value: unknown): CodedError {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${shown(value)}`;
  return coded(RangeError, "ERR_OUT_OF_RANGE", message);
}

export function abortError(signal?: AbortSignal): CodedError {
  const error = new Error("The operation was aborted", { cause: signal?.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

export function checkType(name: string, value: unknown, type: "string" | "function" | "boolean" | "number"): void {
  if (typeof value !== type) throw wrongType(name, `of type ${type}`, value);
}

export function checkObject(name: string, value: unknown): void {
  if (typeof value !== "object" || value === null) throw wrongType(name, "of type object", value);
}

export function checkInteger(name: string, value: any, least = 0, most = Number.MAX_SAFE_INTEGER): number {
  checkType(name, value, "number");
  if (!Number.isInteger(value)) throw outOfRange(name, "an integer", value);
  if (value < least || value > most) throw outOfRange(name, `>= ${least} && <= ${most}`, value);
  return value;
}

export function checkSignal(signal: any): void {
  if (signal === undefined) return;
  if (typeof signal !== "object" || signal === null || !("aborted" in signal)) {
    throw wrongType("options.signal", "an instance of AbortSignal", signal);
  }
}

export function unsupported(what: string): CodedError {
  return coded(Error, "ERR_NOT_SUPPORTED", `${what} cannot work in subharness`);
}

/** Functions and classes that can be imported and extended, and that throw when they are used. */
export function lacking(module: string, names: string): Record<string, any> {
  const members: Record<string, unknown> = {};
  for (const name of names.split(" ")) {
    members[name] = function () {
      throw unsupported(`${module}.${name}`);
    };
  }
  return members;
}
