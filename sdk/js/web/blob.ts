// Blob and File, which are held in memory.
import { INSPECT, bytesOf, defineClasses } from "../core/define.ts";
import { wrongType } from "../core/errors.ts";

class Blob {
  #bytes: Uint8Array;
  #type: string;

  constructor(parts: Iterable<unknown> = [], options?: BlobPropertyBag) {
    if (typeof parts !== "object" || !parts?.[Symbol.iterator]) throw wrongType("sources", "a sequence", parts);
    const textOf = (part: unknown): string =>
      options?.endings === "native" ? `${part}`.replace(/\r\n?/g, "\n") : `${part}`;
    const pieces = Array.from(parts, (part) =>
      part instanceof Blob ? part.#bytes : (bytesOf(part) ?? engine.encodeUtf8(textOf(part))),
    );
    this.#bytes = Buffer.concat(pieces);
    const type = `${options?.type ?? ""}`;
    this.#type = /[^\x20-\x7e]/.test(type) ? "" : type.toLowerCase();
  }

  get size(): number {
    return this.#bytes.length;
  }

  get type(): string {
    return this.#type;
  }

  slice(start?: number, end?: number, type?: string): Blob {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async bytes(): Promise<Uint8Array> {
    return new Uint8Array(this.#bytes);
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return new Uint8Array(this.#bytes).buffer;
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(this.#bytes);
  }

  stream(): ReadableStream {
    const bytes = new Uint8Array(this.#bytes);
    return new ReadableStream({
      type: "bytes",
      start(controller) {
        if (bytes.length > 0) controller.enqueue(bytes);
        controller.close();
      },
    });
  }

  [INSPECT](_: number, options: object, inspect: (value: unknown, options: object) => string): string {
    return `${this.constructor.name} ${inspect(Object.assign({ size: this.size, type: this.type }, this), options)}`;
  }
}

class File extends Blob {
  readonly name: string;
  readonly lastModified: number;

  constructor(parts: Iterable<unknown>, name: unknown, options?: FilePropertyBag) {
    super(parts, options);
    this.name = `${name}`.toWellFormed();
    this.lastModified = Number(options?.lastModified ?? Date.now()) || 0;
  }
}

defineClasses({ Blob, File });
