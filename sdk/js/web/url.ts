// URL. The engine parses it, and gives these parts in this order.
import { INSPECT, defineClasses } from "../core/define.ts";
import { coded } from "../core/errors.ts";
import { URLSearchParams, attach } from "./search-params.ts";

const PARTS = [
  "href",
  "origin",
  "protocol",
  "username",
  "password",
  "host",
  "hostname",
  "port",
  "pathname",
  "search",
  "hash",
];
const SEARCH = PARTS.indexOf("search");

const partsOf = (text: unknown, base?: unknown): string[] | undefined =>
  engine.parseUrl(`${text}`, base === undefined ? undefined : `${base}`);

function checkedPartsOf(text: unknown, base?: unknown): string[] {
  const parts = partsOf(text, base);
  if (!parts) throw Object.assign(coded(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input: `${text}` });
  return parts;
}

class URL {
  #parts: string[];
  #params?: URLSearchParams;

  static {
    for (const [index, name] of PARTS.entries()) {
      const get = function (this: URL): string {
        return this.#parts[index];
      };
      const set = function (this: URL, value: unknown): void {
        this.#parts = name === "href" ? checkedPartsOf(value) : engine.changeUrl(this.#parts[0], name, `${value}`);
        if (this.#params) this.#attach(this.#params);
      };
      Object.defineProperty(this.prototype, name, {
        enumerable: true,
        configurable: true,
        get,
        set: name === "origin" ? undefined : set,
      });
    }
  }

  constructor(text: unknown, base?: unknown) {
    this.#parts = checkedPartsOf(text, base);
  }

  static canParse(text: unknown, base?: unknown): boolean {
    return Boolean(partsOf(text, base));
  }

  static parse(text: unknown, base?: unknown): URL | null {
    return URL.canParse(text, base) ? new URL(text, base) : null;
  }

  #attach(params: URLSearchParams): void {
    attach(params, this.#parts[SEARCH], () => (this.#parts = engine.changeUrl(this.#parts[0], "search", `${params}`)));
  }

  get searchParams(): URLSearchParams {
    if (!this.#params) this.#attach((this.#params = new URLSearchParams()));
    return this.#params;
  }

  toString(): string {
    return this.#parts[0];
  }

  toJSON(): string {
    return this.#parts[0];
  }

  [INSPECT](depth: number, options: object, inspect: (value: unknown, options: object) => string): string {
    if (depth < 0) return "URL {}";
    const { hash, ...before } = Object.fromEntries(PARTS.map((name, index) => [name, this.#parts[index]]));
    return `URL ${inspect({ ...before, searchParams: this.searchParams, hash }, options)}`;
  }
}

defineClasses({ URL, URLSearchParams });
