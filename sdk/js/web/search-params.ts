// URLSearchParams.
import { INSPECT, define } from "../core/define.ts";
import { coded } from "../core/errors.ts";

type Pair = [string, string];

const wellFormed = (value: unknown): string => `${value}`.toWellFormed();

function decoded(text: string): string {
  const unescaped = (run: string): string => engine.decodeUtf8((Uint8Array as any).fromHex(run.replaceAll("%", "")));
  return text.replaceAll("+", " ").replace(/(%[\da-f]{2})+/gi, unescaped);
}

function encoded(text: string): string {
  const escaped = (character: string): string => `%${character.charCodeAt(0).toString(16).toUpperCase()}`;
  return encodeURIComponent(text)
    .replace(/[!'()~]/g, escaped)
    .replaceAll("%20", "+");
}

function parsed(query: string): Pair[] {
  const pairs: Pair[] = [];
  for (const part of query.replace(/^\?/, "").split("&")) {
    const equals = `${part}=`.indexOf("=");
    if (part) pairs.push([decoded(part.slice(0, equals)), decoded(part.slice(equals + 1))]);
  }
  return pairs;
}

function pairOf(given: any): Pair {
  const items = typeof given === "object" && given?.[Symbol.iterator] ? [...given] : [];
  if (items.length !== 2)
    throw coded(TypeError, "ERR_INVALID_TUPLE", "Each query pair must be an iterable [name, value] tuple");
  return [wellFormed(items[0]), wellFormed(items[1])];
}

function atLeast(needed: 1 | 2, given: unknown[]): unknown[] {
  const names = needed === 1 ? '"name" argument' : '"name" and "value" arguments';
  if (given.length < needed) throw coded(TypeError, "ERR_MISSING_ARGS", `The ${names} must be specified`);
  return given;
}

/** As Node shows it: `URLSearchParams Iterator { 'a', 'b' }`. */
function named<T>(iterator: Generator<T>): Generator<T> {
  define(iterator, {
    [Symbol.toStringTag]: "URLSearchParams Iterator",
    [INSPECT](_: number, options: object, inspect: (value: unknown, options: object) => string): string {
      // To see its values uses them up, so they are put back.
      const values = [...iterator];
      const again = values.values();
      define(iterator, { next: () => again.next() });
      return `URLSearchParams Iterator {${inspect(values, options).slice(1, -1) || "  "}}`;
    },
  });
  return iterator;
}

/** For a URL: gives its parameters a query, and the function to tell of each change. */
export let attach: (params: URLSearchParams, query: string, onChange: () => void) => void;

export class URLSearchParams {
  #pairs: Pair[];
  #onChange = (): void => {};

  static {
    attach = (params, query, onChange) => {
      params.#pairs = parsed(query);
      params.#onChange = onChange;
    };
  }

  constructor(given: any = "") {
    if (Object(given) !== given) this.#pairs = parsed(wellFormed(given ?? ""));
    else this.#pairs = Array.from(given[Symbol.iterator] ? given : Object.entries(given), pairOf);
  }

  get size(): number {
    return this.#pairs.length;
  }

  #matcher(name: unknown, value?: unknown): (pair: Pair) => boolean {
    const wanted = wellFormed(name);
    return (pair) => pair[0] === wanted && (value === undefined || pair[1] === wellFormed(value));
  }

  get(...given: unknown[]): string | null {
    const [name] = atLeast(1, given);
    return this.#pairs.find(this.#matcher(name))?.[1] ?? null;
  }

  getAll(...given: unknown[]): string[] {
    const [name] = atLeast(1, given);
    return this.#pairs.filter(this.#matcher(name)).map((pair) => pair[1]);
  }

  has(...given: unknown[]): boolean {
    const [name, value] = atLeast(1, given);
    return this.#pairs.some(this.#matcher(name, value));
  }

  append(...given: unknown[]): void {
    const [name, value] = atLeast(2, given);
    this.#pairs.push([wellFormed(name), wellFormed(value)]);
    this.#onChange();
  }

  delete(...given: unknown[]): void {
    const [name, value] = atLeast(1, given);
    const matches = this.#matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#onChange();
  }

  set(...given: unknown[]): void {
    const [name, value] = atLeast(2, given);
    const matches = this.#matcher(name);
    const first = this.#pairs.findIndex(matches);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#pairs.splice(first < 0 ? this.#pairs.length : first, 0, [wellFormed(name), wellFormed(value)]);
    this.#onChange();
  }

  sort(): void {
    this.#pairs.sort(([a], [b]) => Number(a > b) - Number(a < b));
    this.#onChange();
  }

  /** Subclasses build their own `entries` on `keys`, so no method here calls a public one. */
  *#each<T>(pick: (pair: Pair) => T): Generator<T> {
    for (let at = 0; at < this.#pairs.length; at += 1) yield pick([...this.#pairs[at]]);
  }

  entries(): Generator<Pair> {
    return named(this.#each((pair) => pair));
  }

  keys(): Generator<string> {
    return named(this.#each((pair) => pair[0]));
  }

  values(): Generator<string> {
    return named(this.#each((pair) => pair[1]));
  }

  forEach(visit: (value: string, name: string, params: this) => void, self?: unknown): void {
    for (const [name, value] of this.#each((pair) => pair)) visit.call(self, value, name, this);
  }

  toString(): string {
    return this.#pairs.map(([name, value]) => `${encoded(name)}=${encoded(value)}`).join("&");
  }

  [INSPECT](_: number, options: object, inspect: (value: unknown, options: object) => string): string {
    const pairs = this.#pairs.map((pair) => pair.map((text) => inspect(text, options)).join(" => "));
    return `URLSearchParams {${pairs.length > 0 ? ` ${pairs.join(", ")} ` : ""}}`;
  }
}

define(URLSearchParams.prototype, { [Symbol.iterator]: URLSearchParams.prototype.entries });
