// structuredClone.
import { define } from "../core/define.ts";

const ERRORS = ["EvalError", "RangeError", "ReferenceError", "SyntaxError", "TypeError", "URIError"];
const globals = globalThis as Record<string, any>;

function refuse(value: any): never {
  const shown = typeof value === "object" ? `#<${value.constructor?.name}>` : String(value);
  throw new DOMException(`${shown} could not be cloned.`, "DataCloneError");
}

function errorLike(error: Error): Error {
  const copy = new globals[ERRORS.includes(error.name) ? error.name : "Error"](error.message);
  define(copy, { stack: error.stack });
  return copy;
}

/** A copy that has none of the value's members yet. */
function emptyCopy(value: any, kind: string, copies: Map<unknown, unknown>): any {
  if (ArrayBuffer.isView(value))
    return new globals[kind](clone(value.buffer, copies), value.byteOffset, (value as any).length ?? value.byteLength);
  if (["Boolean", "Number", "String", "BigInt"].includes(kind)) return Object(value.valueOf());
  if (kind === "Date" || kind === "RegExp") return new globals[kind](value);
  if (kind === "Map" || kind === "Set") return new globals[kind]();
  if (kind === "ArrayBuffer") return value.slice();
  if (kind === "Array") return new Array(value.length);
  if (kind === "Error") return errorLike(value);
  if (kind === "DOMException") return new DOMException(value.message, value.name);
  return kind === "Object" && !engine.isProxy(value) ? {} : refuse(value);
}

function clone(value: any, copies: Map<unknown, unknown>): any {
  if (typeof value === "function" || typeof value === "symbol") refuse(value);
  // A Blob cannot change.
  if (typeof value !== "object" || value === null || value instanceof Blob) return value;
  if (copies.has(value)) return copies.get(value);
  const kind = engine.className(value) ?? "";
  const copy = emptyCopy(value, kind, copies);
  copies.set(value, copy);
  if (kind === "Map") {
    for (const [key, member] of value) copy.set(clone(key, copies), clone(member, copies));
  } else if (kind === "Set") {
    for (const member of value) copy.add(clone(member, copies));
  } else if (kind === "Error" && Object.hasOwn(value, "cause")) {
    define(copy, { cause: clone(value.cause, copies) });
  } else if (kind === "Object" || kind === "Array") {
    for (const name of Object.keys(value)) {
      // An assignment to `__proto__` would set the prototype.
      Object.defineProperty(copy, name, {
        value: clone(value[name], copies),
        writable: true,
        enumerable: true,
        configurable: true,
      });
    }
  }
  return copy;
}

function structuredClone(value: unknown, options?: StructuredSerializeOptions): unknown {
  const copy = clone(value, new Map());
  for (const moved of options?.transfer ?? []) {
    if (moved instanceof ArrayBuffer) moved.transfer(0);
    else refuse(moved);
  }
  return copy;
}

define(globalThis, { structuredClone });
