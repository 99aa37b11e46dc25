// node:http and node:https, for clients. The host makes the connections.
import EventEmitter from "node:events";
import { Readable, Writable } from "node:stream";
import { urlToHttpOptions } from "node:url";
import { METHODS, STATUS_CODES } from "unenv/dist/runtime/node/internal/http/constants.mjs";
import { abortError, coded, lacking, unsupported } from "../core/errors.ts";
import { send } from "../web/transport.ts";

type Options = Record<string, any>;

/** Each would change whom a request trusts, or where it goes. */
const CONNECTION_OPTIONS = [
  "ca",
  "cert",
  "key",
  "pfx",
  "socketPath",
  "createConnection",
  "lookup",
  "localAddress",
  "checkServerIdentity",
];
/** Of these, Node keeps only the first. */
const SINGLE_HEADERS =
  "age authorization content-length content-type etag expires from host last-modified location referer retry-after server user-agent".split(
    " ",
  );

function validateHeaderName(name: unknown): void {
  if (typeof name !== "string" || !/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
    throw coded(TypeError, "ERR_INVALID_HTTP_TOKEN", `Header name must be a valid HTTP token ["${name}"]`);
  }
}

function validateHeaderValue(name: string, value: unknown): void {
  if (value === undefined)
    throw coded(TypeError, "ERR_HTTP_INVALID_HEADER_VALUE", `Invalid value "undefined" for header "${name}"`);
  if (/[^\t\x20-\x7e\x80-\xff]/.test(String(value)))
    throw coded(TypeError, "ERR_INVALID_CHAR", `Invalid character in header content ["${name}"]`);
}

/** It holds only its options. A plain function, since older code calls it on an object of its own. */
function Agent(this: any, options: Options = {}): unknown {
  const agent = this instanceof Agent ? this : Object.create(Agent.prototype);
  return Object.assign(agent, {
    options,
    keepAlive: Boolean(options.keepAlive),
    maxSockets: options.maxSockets ?? Infinity,
  });
}
Object.setPrototypeOf(Agent.prototype, EventEmitter.prototype);
Agent.prototype.destroy = (): void => {};

function refuseOwnConnection(options: Options): void {
  // An agent for a proxy has one of these. One that only keeps connections alive has neither.
  if (options.agent?.addRequest || options.agent?.connect) throw unsupported("An agent that makes its own connections");
  const all = { ...options.agent?.options, ...options };
  const name = all.rejectUnauthorized === false ? "rejectUnauthorized" : CONNECTION_OPTIONS.find((one) => all[one]);
  if (name) throw unsupported(`A request's option \`${name}\``);
}

/** Stands where clients expect a socket. It keeps the time-out for a silent server. */
class Connection extends EventEmitter {
  destroyed = false;
  connecting = false;
  #timer?: NodeJS.Timeout;

  setTimeout(milliseconds: number, listener?: () => void): this {
    clearTimeout(this.#timer);
    this.#timer =
      milliseconds && !this.destroyed ? setTimeout(() => this.emit("timeout"), milliseconds).unref() : undefined;
    return listener ? this.once("timeout", listener) : this;
  }

  noteActivity(): void {
    this.#timer?.refresh();
  }

  destroy(): this {
    if (!this.destroyed) process.nextTick(() => this.emit("close"));
    this.destroyed = true;
    return this.setTimeout(0);
  }

  setKeepAlive = (): this => this;
  setNoDelay = (): this => this;
}

class IncomingMessage extends Readable {
  httpVersion = "1.1";
  complete = false;
  aborted = false;
  headers: Record<string, any> = {};
  rawHeaders: string[];
  trailers = {};
  statusMessage: string;
  socket: Connection;

  constructor(
    readonly req: ClientRequest,
    readonly statusCode: number,
    headers: [string, string][],
  ) {
    super({ read() {} });
    this.socket = req.socket;
    this.statusMessage = STATUS_CODES[statusCode] ?? "";
    this.rawHeaders = headers.flat();
    for (const [name, value] of headers) {
      const earlier = Object.hasOwn(this.headers, name) ? this.headers[name] : undefined;
      if (name === "set-cookie") this.headers[name] = [...(earlier ?? []), value];
      else if (earlier === undefined) this.headers[name] = value;
      else if (!SINGLE_HEADERS.includes(name)) this.headers[name] = `${earlier}, ${value}`;
    }
  }

  setTimeout(milliseconds: number, listener?: () => void): this {
    this.socket.setTimeout(milliseconds, listener);
    return this;
  }

  _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.aborted = !this.complete;
    if (this.aborted) this.emit("aborted");
    this.req.destroy();
    done(this.listenerCount("error") > 0 ? error : null);
  }
}

class ClientRequest extends Writable {
  method: string;
  path: string;
  host: string;
  protocol: string;
  socket = new Connection();
  res?: IncomingMessage;
  headersSent = false;
  aborted = false;
  #origin: string;
  #headers = new Map<string, unknown>();
  #body: Buffer[] = [];
  #cancel = (): void => {};

  constructor(options: Options, onResponse?: (response: IncomingMessage) => void) {
    super({ autoDestroy: false });
    refuseOwnConnection(options);
    this.method = String(options.method ?? "GET").toUpperCase();
    this.path = options.path || "/";
    this.host = options.hostname ?? options.host ?? "localhost";
    this.protocol = options.protocol;
    if (!this.path.startsWith("/")) throw unsupported("A request through a proxy");
    const host = this.host.includes(":") ? `[${this.host}]` : this.host;
    this.#origin = `${this.protocol}//${host}${options.port ? `:${options.port}` : ""}`;
    for (const [name, value] of Object.entries(options.headers ?? {})) this.setHeader(name, value);
    if (options.auth && !this.hasHeader("authorization"))
      this.setHeader("authorization", `Basic ${Buffer.from(options.auth).toString("base64")}`);
    if (onResponse) this.once("response", onResponse);
    this.socket.on("timeout", () => this.emit("timeout")).on("close", () => this.destroy());
    this.setTimeout(options.timeout ?? options.agent?.options?.timeout ?? 0);
    const abort = (): unknown => this.destroy(abortError(options.signal));
    if (options.signal?.aborted) process.nextTick(abort);
    else options.signal?.addEventListener("abort", abort, { once: true });
    process.nextTick(() => this.emit("socket", this.socket));
  }

  setHeader(name: string, value: unknown): this {
    validateHeaderName(name);
    validateHeaderValue(name, value);
    this.#headers.set(name.toLowerCase(), value);
    return this;
  }

  getHeader = (name: string): unknown => this.#headers.get(name.toLowerCase());
  hasHeader = (name: string): boolean => this.#headers.has(name.toLowerCase());
  removeHeader = (name: string): void => void this.#headers.delete(name.toLowerCase());
  getHeaders = (): object => Object.fromEntries(this.#headers);
  getHeaderNames = (): string[] => [...this.#headers.keys()];
  flushHeaders(): void {}
  setNoDelay(): void {}
  setSocketKeepAlive(): void {}

  setTimeout(milliseconds: number, listener?: () => void): this {
    this.socket.setTimeout(milliseconds);
    return listener ? this.once("timeout", listener) : this;
  }

  abort(): void {
    this.aborted = true;
    process.nextTick(() => this.emit("abort"));
    this.destroy();
  }

  _write(chunk: Buffer, _: string, done: () => void): void {
    this.#body.push(chunk);
    done();
  }

  _final(done: () => void): void {
    this.headersSent = true;
    const headers: [string, string][] = [];
    for (const [name, values] of this.#headers) {
      for (const value of [values].flat()) headers.push([name, String(value)]);
    }
    this.#cancel = send(
      { method: this.method, url: this.#origin + this.path, headers, body: Buffer.concat(this.#body) },
      {
        onHead: (status, given) => {
          this.res = new IncomingMessage(this, status, given);
          if (!this.emit("response", this.res)) this.res.resume();
        },
        onData: (bytes) => {
          this.socket.noteActivity();
          this.res?.push(bytes);
        },
        onEnd: () => {
          this.socket.setTimeout(0);
          Object.assign(this.res ?? {}, { complete: true });
          this.res?.push(null);
        },
        onError: (error) => (this.res ?? this).destroy(error),
      },
    );
    done();
  }

  _destroy(error: Error | null, done: (error: Error | null) => void): void {
    this.#cancel();
    this.socket.destroy();
    if (this.res && !this.res.complete) this.res.destroy(coded(Error, "ECONNRESET", "aborted"));
    done(error ?? (this.res ? null : coded(Error, "ECONNRESET", "socket hang up")));
  }
}

function moduleFor(protocol: string): Record<string, unknown> {
  const request = (...args: any[]): ClientRequest => {
    const onResponse = typeof args.at(-1) === "function" ? args.pop() : undefined;
    if (typeof args[0] === "string" || args[0] instanceof URL) args[0] = urlToHttpOptions(new URL(args[0]));
    const options = { ...args[0], ...args[1] };
    if ((options.protocol ??= protocol) !== protocol) {
      throw coded(
        TypeError,
        "ERR_INVALID_PROTOCOL",
        `Protocol "${options.protocol}" not supported. Expected "${protocol}"`,
      );
    }
    return new ClientRequest(options, onResponse);
  };
  const get = (...args: unknown[]): ClientRequest => request(...args).end();
  return {
    request,
    get,
    Agent,
    globalAgent: Agent.call(undefined),
    ...lacking(protocol.slice(0, -1), "Server createServer"),
  };
}

export const https = moduleFor("https:");

export default {
  ...moduleFor("http:"),
  ClientRequest,
  IncomingMessage,
  METHODS,
  STATUS_CODES,
  maxHeaderSize: 16384,
  validateHeaderName,
  validateHeaderValue,
  ...lacking("http", "OutgoingMessage ServerResponse"),
};
