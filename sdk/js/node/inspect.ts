// Node's own `inspect`, as a package extracts it. That cannot see inside a promise or an iterator.
import extracted from "node-inspect-extracted";
import { INSPECT, define } from "../core/define.ts";

type Options = { depth?: number | null; stylize(text: string, style: string): string };

export const { inspect, formatWithOptions, stripVTControlCharacters } = extracted;

/** Most of what is printed is one string, which needs no formatting. */
export function formatterFor(style: object): (...args: unknown[]) => string {
  return function format(...args) {
    return args.length === 1 && typeof args[0] === "string" ? args[0] : formatWithOptions(style, ...args);
  };
}

export const format = formatterFor({});

/** Shows values between braces, on one line or several as an array's would be. */
function braced(name: string, values: unknown[], depth: number, options: Options, prefix = ""): string {
  if (depth < 0) return options.stylize(`[${name.replace(/^\[|\]$/g, "")}]`, "special");
  const list: string = inspect(values, { ...options, depth });
  return `${name} {${list.slice(1, -1).replace(/^\s*/, (space) => space + prefix) || "  "}}`;
}

define(Promise.prototype, {
  [INSPECT](this: Promise<unknown>, depth: number, options: Options): unknown {
    if (engine.className(this) !== "Promise") return this;
    const { state, value } = engine.promiseState(this);
    const name = this.constructor.name;
    if (state === "pending") return `${name} { ${options.stylize("<pending>", "special")} }`;
    return braced(name, [value], depth, options, state === "rejected" ? "<rejected> " : "");
  },
});

/** To see an iterator's values uses them up. So they are put back, behind a `next` of its own. */
function showIterator(kind: string): (this: Iterator<unknown>, depth: number, options: Options) => unknown {
  return function (depth, options) {
    if (engine.className(this) !== `${kind} Iterator`) return this;
    const values = Array.from(this as unknown as Iterable<unknown>);
    const again = values.values();
    define(this, { next: () => again.next() });
    const arePairs = values.length > 0 && values.every((value) => Array.isArray(value) && value.length === 2);
    return braced(`[${kind} ${arePairs ? "Entries" : "Iterator"}]`, values, depth, options);
  };
}

define(Object.getPrototypeOf(new Map().keys()), { [INSPECT]: showIterator("Map") });
define(Object.getPrototypeOf(new Set().keys()), { [INSPECT]: showIterator("Set") });

define(DOMException.prototype, {
  [INSPECT](this: DOMException): string {
    return `DOMException [${this.name}]: ${this.message}`;
  },
});
