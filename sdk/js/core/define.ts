// Putting values where Node has them.

export const INSPECT = Symbol.for("nodejs.util.inspect.custom");
export const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");

/** As built-ins are: a script can replace them, and they are not listed. */
export function define(target: object, members: Record<PropertyKey, unknown>): void {
  for (const name of Reflect.ownKeys(members)) {
    Object.defineProperty(target, name, { value: members[name], writable: true, configurable: true });
  }
}

/** Gives each class its name in `Object.prototype.toString`, by which libraries know it. */
export function tag(classes: Record<string, { prototype: object }>): void {
  for (const [value, { prototype }] of Object.entries(classes)) {
    Object.defineProperty(prototype, Symbol.toStringTag, { value, configurable: true });
  }
}

export function defineClasses(classes: Record<string, { prototype: object }>): void {
  tag(classes);
  define(globalThis, classes);
}

/** The bytes of an ArrayBuffer or of a view, which they still share. */
export function bytesOf(source: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(source)) return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  const isBuffer = ["ArrayBuffer", "SharedArrayBuffer"].includes(engine.className(source) ?? "");
  return isBuffer ? new Uint8Array(source as ArrayBuffer) : undefined;
}
