// node:events. The emitter is the `events` package, which lacks what Node has added since its 12.
import Base from "events/events.js";
import { abortError, checkSignal, checkType, coded, lacking, outOfRange, wrongType } from "../core/errors.ts";
import { queueTick } from "../core/loop.ts";

type Listener = (...args: any[]) => unknown;

const errorMonitor = Symbol.for("events.errorMonitor");
const captureRejectionSymbol = Symbol.for("nodejs.rejection");
const CAPTURES = Symbol("kCapture");
/** An EventTarget's method for the listeners of one type. */
export const LISTENERS_OF = Symbol("listeners");

/** A plain function, since older code calls it on an object of its own. */
function EventEmitter(this: any, options?: { captureRejections?: boolean }): void {
  Base.init.call(this);
  if (options?.captureRejections) checkType("options.captureRejections", options.captureRejections, "boolean");
  if (options?.captureRejections || statics.captureRejections) this[CAPTURES] = true;
}

function reportRejection(emitter: any, error: unknown, type: string | symbol, args: unknown[]): void {
  if (typeof emitter[captureRejectionSymbol] === "function") {
    emitter[captureRejectionSymbol](error, type, ...args);
    return;
  }
  emitter[CAPTURES] = false;
  try {
    emitter.emit("error", error);
  } finally {
    emitter[CAPTURES] = true;
  }
}

function unhandled(error: any): Error {
  if (error instanceof Error) return error;
  const shown = typeof error === "string" ? `'${error}'` : JSON.stringify(error);
  return Object.assign(coded(Error, "ERR_UNHANDLED_ERROR", `Unhandled error. (${shown})`), { context: error });
}

const prototype = Base.prototype;
const plainEmit = prototype.emit;
const plainAdd = prototype.addListener;
const plainRemoveAll = prototype.removeAllListeners;
const plainCount = prototype.listenerCount;

function addListener(this: any, type: string, listener: Listener): unknown {
  checkType("listener", listener, "function");
  return plainAdd.call(this, type, listener);
}

Object.assign(prototype, {
  addListener,
  on: addListener,
  emit(this: any, type: string | symbol, ...args: unknown[]): boolean {
    if (type === "error") {
      if (this._events?.[errorMonitor]) plainEmit.call(this, errorMonitor, ...args);
      if (!this._events?.error) throw unhandled(args[0]);
    }
    if (!this[CAPTURES]) return plainEmit.call(this, type, ...args);
    const listeners = this.rawListeners(type);
    for (const listener of listeners) {
      listener
        .apply(this, args)
        ?.then?.(undefined, (error: unknown) => queueTick(() => reportRejection(this, error, type, args)));
    }
    return listeners.length > 0;
  },
  removeAllListeners(this: any, ...types: unknown[]): unknown {
    // The package would remove a symbol's listeners without telling of it.
    const symbols = types.length > 0 ? [] : Object.getOwnPropertySymbols(this._events ?? {});
    for (const type of symbols) plainRemoveAll.call(this, type);
    return plainRemoveAll.apply(this, types);
  },
  listenerCount(this: any, type: string, listener?: Listener): number {
    if (!listener) return plainCount.call(this, type);
    return this.rawListeners(type).filter((one: any) => one === listener || one.listener === listener).length;
  },
});
Object.defineProperty(prototype, "constructor", { value: EventEmitter });
EventEmitter.prototype = prototype;

/** Listens to an emitter or an EventTarget, and gives the function that stops. */
function listen(source: any, type: string | symbol, listener: Listener): () => void {
  if (typeof source?.on === "function") {
    source.on(type, listener);
    return () => source.removeListener(type, listener);
  }
  if (typeof source?.addEventListener !== "function") throw wrongType("emitter", "an instance of EventEmitter", source);
  source.addEventListener(type, listener);
  return () => source.removeEventListener(type, listener);
}

/** Calls `fail` at an error or an abort. */
function listenForFailure(source: any, type: unknown, signal: AbortSignal | undefined, fail: Listener): (() => void)[] {
  const stops = [];
  if (type !== "error" && typeof source.on === "function") stops.push(listen(source, "error", fail));
  if (signal) stops.push(listen(signal, "abort", () => fail(abortError(signal))));
  return stops;
}

function once(source: any, type: string | symbol, options: { signal?: AbortSignal } = {}): Promise<unknown[]> {
  return new Promise((resolve, reject) => {
    if (typeof options !== "object" || options === null) throw wrongType("options", "of type object", options);
    checkSignal(options.signal);
    if (options.signal?.aborted) throw abortError(options.signal);
    const end = (settle: Listener, value: unknown): void => {
      for (const stop of stops) stop();
      settle(value);
    };
    const stops = [listen(source, type, (...args) => end(resolve, args))];
    stops.push(...listenForFailure(source, type, options.signal, (error) => end(reject, error)));
  });
}

function on(
  source: any,
  type: string | symbol,
  options: { signal?: AbortSignal; close?: string[] } = {},
): AsyncIterableIterator<any[]> {
  checkSignal(options.signal);
  if (options.signal?.aborted) throw abortError(options.signal);
  const heard: any[][] = [];
  const waiting: PromiseWithResolvers<IteratorResult<any[]>>[] = [];
  const failures: unknown[] = [];
  let isClosed = false;
  const serve = (): void => {
    while (waiting.length > 0 && (heard.length > 0 || isClosed)) {
      const next = waiting.shift();
      if (heard.length > 0) next?.resolve({ value: heard.shift() ?? [], done: false });
      else if (failures.length > 0) next?.reject(failures.pop());
      else next?.resolve({ value: undefined, done: true });
    }
  };
  const close = (...errors: unknown[]): void => {
    for (const stop of stops) stop();
    failures.push(...errors);
    isClosed = true;
    serve();
  };
  const hear = (...args: unknown[]): void => {
    heard.push(args);
    serve();
  };
  const stops = [
    listen(source, type, hear),
    ...listenForFailure(source, type, options.signal, (error) => close(error)),
  ];
  for (const name of options.close ?? []) stops.push(listen(source, name, () => close()));
  return {
    next() {
      const next = Promise.withResolvers<IteratorResult<any[]>>();
      waiting.push(next);
      serve();
      return next.promise;
    },
    async return() {
      close();
      return { value: undefined, done: true };
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** An EventTarget never warns of many listeners, so its limit is only kept. */
const limits = new WeakMap<object, number>();

function checkSource(source: any): void {
  if (typeof source?.on !== "function" && !source?.[LISTENERS_OF]) {
    throw wrongType("emitter", "an instance of EventEmitter or EventTarget", source);
  }
}

const statics = {
  EventEmitter,
  errorMonitor,
  captureRejectionSymbol,
  captureRejections: false,
  usingDomains: false,
  init: Base.init,
  once,
  on,
  listenerCount: (source: any, type: string): number =>
    source.listenerCount?.(type) ?? source[LISTENERS_OF](type).length,
  getEventListeners(source: any, type: string): Listener[] {
    checkSource(source);
    return source.listeners?.(type) ?? source[LISTENERS_OF](type);
  },
  getMaxListeners(source: any): number {
    checkSource(source);
    return source.getMaxListeners?.() ?? limits.get(source) ?? Base.defaultMaxListeners;
  },
  setMaxListeners(most = Base.defaultMaxListeners, ...sources: any[]): void {
    if (typeof most !== "number" || !(most >= 0)) throw outOfRange("setMaxListeners", ">= 0", most);
    if (sources.length === 0) Base.defaultMaxListeners = most;
    for (const source of sources) {
      checkSource(source);
      if (source.setMaxListeners) source.setMaxListeners(most);
      else limits.set(source, most);
    }
  },
  addAbortListener(signal: AbortSignal, listener: Listener): Disposable {
    checkSignal(signal ?? null);
    checkType("listener", listener, "function");
    if (signal.aborted) queueMicrotask(listener);
    else signal.addEventListener("abort", listener, { once: true });
    return { [Symbol.dispose]: () => signal.removeEventListener("abort", listener) };
  },
  ...lacking("events", "EventEmitterAsyncResource"),
};

Object.assign(EventEmitter, statics);
Object.defineProperties(EventEmitter, {
  defaultMaxListeners: Object.getOwnPropertyDescriptor(Base, "defaultMaxListeners") ?? {},
  captureRejections: { get: () => statics.captureRejections, set: (value) => (statics.captureRejections = value) },
});

export default EventEmitter as unknown as typeof import("node:events");
