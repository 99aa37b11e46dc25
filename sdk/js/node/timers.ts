// node:timers and node:timers/promises.
import { PROMISIFIED, define } from "../core/define.ts";
import { abortError, checkSignal, checkType } from "../core/errors.ts";
import { type Timer, addTimer, queueImmediate, removeTimer } from "../core/loop.ts";

type Callback = (...args: any[]) => void;
type Options = { signal?: AbortSignal; ref?: boolean };

const LONGEST = 2 ** 31 - 1;
/** Those that have been turned into their numbers. */
const numbered = new Map<number, Timeout>();
let lastNumber = 0;

class Timeout {
  #timer: Timer;
  #delay: number;
  #isCleared = false;
  #number = 0;

  constructor(callback: Callback, delay: unknown, args: unknown[], repeats: boolean) {
    checkType("callback", callback, "function");
    const asked = Number(delay);
    this.#delay = asked >= 1 && asked <= LONGEST ? Math.trunc(asked) : 1;
    const run = (): void => {
      if (repeats) this.refresh();
      else numbered.delete(this.#number);
      callback.apply(this, args);
    };
    this.#timer = { due: 0, isReferenced: true, run };
    this.refresh();
  }

  refresh(): this {
    if (this.#isCleared) return this;
    removeTimer(this.#timer);
    this.#timer.due = engine.now() + this.#delay;
    addTimer(this.#timer);
    return this;
  }

  #setReferenced(isReferenced: boolean): this {
    const wasWaiting = removeTimer(this.#timer);
    this.#timer.isReferenced = isReferenced;
    if (wasWaiting) addTimer(this.#timer);
    return this;
  }

  ref(): this {
    return this.#setReferenced(true);
  }

  unref(): this {
    return this.#setReferenced(false);
  }

  hasRef(): boolean {
    return this.#timer.isReferenced;
  }

  close(): this {
    this.#isCleared = true;
    removeTimer(this.#timer);
    numbered.delete(this.#number);
    return this;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.toPrimitive](): number {
    this.#number ||= lastNumber += 1;
    numbered.set(this.#number, this);
    return this.#number;
  }

  toJSON(): number {
    return this[Symbol.toPrimitive]();
  }
}

class Immediate {
  _destroyed = false;

  constructor(callback: Callback, args: unknown[]) {
    checkType("callback", callback, "function");
    queueImmediate(() => this._destroyed || callback.apply(this, args));
  }

  ref(): this {
    return this;
  }

  unref(): this {
    return this;
  }

  hasRef(): boolean {
    return !this._destroyed;
  }
}

function clearTimeout(timeout: unknown): void {
  if (timeout instanceof Timeout) timeout.close();
  else if (typeof timeout === "number" || typeof timeout === "string") numbered.get(Number(timeout))?.close();
}

const timers = {
  setTimeout: (callback: Callback, delay?: unknown, ...args: unknown[]) => new Timeout(callback, delay, args, false),
  setInterval: (callback: Callback, delay?: unknown, ...args: unknown[]) => new Timeout(callback, delay, args, true),
  setImmediate: (callback: Callback, ...args: unknown[]) => new Immediate(callback, args),
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate(immediate: unknown): void {
    if (immediate instanceof Immediate) immediate._destroyed = true;
  },
};

function waitFor<T>(
  start: (done: Callback) => Timeout | Immediate,
  value: T,
  { signal, ref }: Options = {},
): Promise<T> {
  return new Promise((resolve, reject) => {
    checkSignal(signal);
    if (signal?.aborted) throw abortError(signal);
    const abort = (): void => {
      clearTimeout(timer);
      reject(abortError(signal));
    };
    const timer = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve(value);
    });
    if (ref === false) timer.unref();
    signal?.addEventListener("abort", abort, { once: true });
  });
}

const sleep = <T>(delay?: number, value?: T, options?: Options): Promise<T | undefined> =>
  waitFor((done) => timers.setTimeout(done, delay), value, options);
const nextTurn = <T>(value?: T, options?: Options): Promise<T | undefined> =>
  waitFor(timers.setImmediate, value, options);

export const promises = {
  setTimeout: sleep,
  setImmediate: nextTurn,
  async *setInterval<T>(delay = 1, value?: T, options?: Options): AsyncGenerator<T | undefined> {
    for (let due = engine.now() + delay; ; due += delay) yield await sleep(due - engine.now(), value, options);
  },
  scheduler: { wait: (delay: number, options?: Options) => sleep(delay, undefined, options), yield: () => nextTurn() },
};

define(timers.setTimeout, { [PROMISIFIED]: sleep });
define(timers.setImmediate, { [PROMISIFIED]: nextTurn });
define(globalThis, timers);

export default { ...timers, promises };
