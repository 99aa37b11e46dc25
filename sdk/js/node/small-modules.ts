// Modules of which little or nothing can work here. Packages load many that they then do not use.
import { Module, createRequire } from "../loader/commonjs.ts";
import { nodeModuleNames, providedId } from "../loader/provided.ts";
import { lacking } from "../core/errors.ts";

/** There is no context to carry, so it only calls. */
class AsyncResource {
  static bind<T>(func: T): T {
    return func;
  }

  runInAsyncScope(func: (...args: unknown[]) => unknown, self?: unknown, ...args: unknown[]): unknown {
    return func.apply(self, args);
  }

  bind<T>(func: T): T {
    return func;
  }

  emitDestroy(): this {
    return this;
  }
}

class Channel {
  #subscribers = new Set<(message: unknown, name: unknown) => void>();

  constructor(readonly name: unknown) {}

  get hasSubscribers(): boolean {
    return this.#subscribers.size > 0;
  }

  subscribe(subscriber: (message: unknown) => void): void {
    this.#subscribers.add(subscriber);
  }

  unsubscribe(subscriber: (message: unknown) => void): boolean {
    return this.#subscribers.delete(subscriber);
  }

  publish(message: unknown): void {
    for (const subscriber of this.#subscribers) subscriber(message, this.name);
  }
}

const channels = new Map<unknown, Channel>();

function channel(name: unknown): Channel {
  const found = channels.get(name) ?? new Channel(name);
  channels.set(name, found);
  return found;
}

const call = (func: (...args: unknown[]) => unknown, _context: unknown, self: unknown, ...args: unknown[]): unknown =>
  func.apply(self, args);
const dnsPromises = lacking("dns", "Resolver lookup resolve resolve4 resolve6 resolveMx resolveTxt reverse");

const moduleMembers = Object.assign(Module, {
  Module,
  createRequire,
  isBuiltin: (name: string): boolean => Boolean(providedId(name)?.startsWith("node:")),
  syncBuiltinESMExports(): void {},
  ...lacking("module", "SourceMap findSourceMap register"),
});
Object.defineProperty(moduleMembers, "builtinModules", { enumerable: true, get: nodeModuleNames });

export const smallModules: Record<string, object> = {
  async_hooks: {
    AsyncResource,
    ...lacking("async_hooks", "AsyncLocalStorage createHook executionAsyncId triggerAsyncId"),
  },
  cluster: { isPrimary: true, isMaster: true, isWorker: false, ...lacking("cluster", "fork") },
  dgram: lacking("dgram", "Socket createSocket"),
  diagnostics_channel: {
    Channel,
    channel,
    hasSubscribers: (name: unknown): boolean => channel(name).hasSubscribers,
    subscribe: (name: unknown, subscriber: () => void): void => channel(name).subscribe(subscriber),
    unsubscribe: (name: unknown, subscriber: () => void): boolean => channel(name).unsubscribe(subscriber),
    // Nothing can subscribe to one, so it only calls.
    tracingChannel: () => ({
      hasSubscribers: false,
      traceSync: call,
      tracePromise: call,
      ...lacking("TracingChannel", "subscribe"),
    }),
  },
  dns: {
    ...dnsPromises,
    V4MAPPED: 8,
    ALL: 16,
    ADDRCONFIG: 32,
    promises: dnsPromises,
    setDefaultResultOrder(): void {},
  },
  "dns/promises": dnsPromises,
  domain: lacking("domain", "Domain create"),
  http2: { constants: {}, ...lacking("http2", "connect createSecureServer createServer") },
  inspector: lacking("inspector", "Session open"),
  module: moduleMembers,
  repl: lacking("repl", "start"),
  sqlite: lacking("sqlite", "DatabaseSync"),
  test: Object.assign(
    lacking("test", "test").test,
    lacking("test", "after afterEach before beforeEach describe it mock suite test"),
  ),
  tls: lacking("tls", "Server TLSSocket checkServerIdentity connect createSecureContext createServer"),
  trace_events: lacking("trace_events", "createTracing"),
  tty: { isatty: (): boolean => false, ...lacking("tty", "ReadStream WriteStream") },
  v8: lacking("v8", "deserialize getHeapStatistics serialize setFlagsFromString"),
  vm: lacking("vm", "Script compileFunction createContext isContext runInContext runInNewContext runInThisContext"),
  wasi: lacking("wasi", "WASI"),
};
