// Events and aborts. No target has a parent, so nothing bubbles.
import { define, defineClasses } from "../core/define.ts";
import { checkInteger, wrongType } from "../core/errors.ts";
import { queueTick } from "../core/loop.ts";
import { LISTENERS_OF } from "../node/events.ts";

type Listener = ((event: Event) => unknown) | { handleEvent(event: Event): unknown };
type ListenerOptions = boolean | { capture?: boolean; once?: boolean; signal?: AbortSignal };
type Registration = { listener: Listener; captures: boolean; isOnce: boolean; isRemoved: boolean };

const stopped = new WeakSet<Event>();

class Event {
  type: string;
  bubbles: boolean;
  cancelable: boolean;
  composed: boolean;
  defaultPrevented = false;
  isTrusted = false;
  target: EventTarget | null = null;
  currentTarget: EventTarget | null = null;
  timeStamp = performance.now();

  constructor(type: unknown, options?: EventInit) {
    this.type = `${type}`;
    this.bubbles = Boolean(options?.bubbles);
    this.cancelable = Boolean(options?.cancelable);
    this.composed = Boolean(options?.composed);
  }

  preventDefault(): void {
    this.defaultPrevented ||= this.cancelable;
  }

  stopPropagation(): void {}

  stopImmediatePropagation(): void {
    stopped.add(this);
  }

  composedPath(): EventTarget[] {
    return this.currentTarget ? [this.currentTarget] : [];
  }
}

class CustomEvent extends Event {
  detail: unknown;

  constructor(type: unknown, options?: CustomEventInit) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

const capturesBy = (options?: ListenerOptions): boolean =>
  Boolean(typeof options === "object" ? options?.capture : options);

class EventTarget {
  #registered = new Map<string, Registration[]>();

  #find(type: string, listener: Listener | null, options?: ListenerOptions): Registration | undefined {
    return this.#registered
      .get(`${type}`)
      ?.find((one) => one.listener === listener && one.captures === capturesBy(options));
  }

  addEventListener(type: string, listener: Listener | null, options?: ListenerOptions): void {
    const { once = false, signal = undefined } = typeof options === "object" ? (options ?? {}) : {};
    if (!listener || signal?.aborted || this.#find(type, listener, options)) return;
    const added = { listener, captures: capturesBy(options), isOnce: once, isRemoved: false };
    const others = this.#registered.get(`${type}`);
    if (others) others.push(added);
    else this.#registered.set(`${type}`, [added]);
    signal?.addEventListener("abort", () => this.removeEventListener(type, listener, options));
  }

  removeEventListener(type: string, listener: Listener | null, options?: ListenerOptions): void {
    const found = this.#find(type, listener, options);
    if (!found) return;
    found.isRemoved = true;
    this.#registered.set(`${type}`, this.#registered.get(`${type}`)?.filter((one) => one !== found) ?? []);
  }

  dispatchEvent(event: Event): boolean {
    if (!(event instanceof Event)) throw wrongType("event", "an instance of Event", event);
    Object.assign(event, { target: this, currentTarget: this });
    for (const one of [...(this.#registered.get(event.type) ?? [])]) {
      if (one.isRemoved || stopped.has(event)) continue;
      if (one.isOnce) this.removeEventListener(event.type, one.listener, one.captures);
      try {
        if (typeof one.listener === "function") one.listener.call(this, event);
        else one.listener.handleEvent(event);
      } catch (error) {
        // As in Node, the other listeners still run, and then it is uncaught.
        queueTick(() => {
          throw error;
        });
      }
    }
    event.currentTarget = null;
    stopped.delete(event);
    return !event.defaultPrevented;
  }

  [LISTENERS_OF](type: string): Listener[] {
    return (this.#registered.get(type) ?? []).map((one) => one.listener);
  }
}

let abort: (signal: AbortSignal, reason?: unknown) => void;

class AbortSignal extends EventTarget {
  #isAborted = false;
  #reason: unknown;
  onabort: ((event: Event) => void) | null = null;

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.#isAborted) return;
      signal.#isAborted = true;
      signal.#reason = reason;
      signal.addEventListener("abort", signal.onabort);
      signal.dispatchEvent(new Event("abort"));
    };
  }

  get aborted(): boolean {
    return this.#isAborted;
  }

  get reason(): unknown {
    return this.#reason;
  }

  throwIfAborted(): void {
    if (this.#isAborted) throw this.#reason;
  }

  static abort(reason?: unknown): AbortSignal {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  static timeout(delay: number): AbortSignal {
    const signal = new AbortSignal();
    const expire = (): void =>
      abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    setTimeout(expire, checkInteger("delay", delay, 0, 2 ** 32 - 1)).unref();
    return signal;
  }

  static any(sources: Iterable<AbortSignal>): AbortSignal {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }
}

class AbortController {
  readonly signal = new AbortSignal();

  abort(reason?: unknown): void {
    abort(this.signal, reason);
  }
}

defineClasses({ Event, CustomEvent, EventTarget, AbortSignal, AbortController });

// Node has none of these, and earlier scripts may use them.
const globalTarget = new EventTarget();
define(globalThis, {
  addEventListener: globalTarget.addEventListener.bind(globalTarget),
  removeEventListener: globalTarget.removeEventListener.bind(globalTarget),
  dispatchEvent: globalTarget.dispatchEvent.bind(globalTarget),
  WorkerLocation: class WorkerLocation {},
  location: undefined,
});
