// A call is made at once. Its answer comes in a later turn of the loop, as it would from Node's threads.
import { abortError, checkType } from "../../core/errors.ts";
import { queueCompletion } from "../../core/loop.ts";

type Func = (...args: any[]) => any;

/** A wrong argument is thrown at once, as Node does, and not given to a callback. */
const THROWN_AT_ONCE = /^ERR_(INVALID|OUT_OF|NOT_SUPPORTED)/;

/** Work that has a signal waits a turn, so that an abort can still stop it. */
function attempt<T>(args: any[], work: () => T, succeed: (value: T) => void, fail: (error: unknown) => void): void {
  const signal = args.find((argument) => argument?.signal instanceof AbortSignal)?.signal;
  const perform = (): void => {
    if (signal?.aborted) throw abortError(signal);
    const value = work();
    queueCompletion(() => succeed(value));
  };
  const performLater = (): void => {
    try {
      perform();
    } catch (error) {
      fail(error);
    }
  };
  if (signal) queueCompletion(performLater);
  else perform();
}

/** `args` are looked through for a signal. */
export function promised<T>(work: () => T, args: unknown[] = []): Promise<T> {
  return new Promise((resolve, reject) => {
    try {
      attempt(args, work, resolve, reject);
    } catch (error) {
      queueCompletion(() => reject(error));
    }
  });
}

/** `results` gives what the callback gets after `null`. */
export function withCallback(work: Func, results?: (value: any, args: any[]) => unknown[]): Func {
  return (...args) => {
    while (args.length > 0 && args.at(-1) === undefined) args.pop();
    const callback = args.pop();
    checkType("cb", callback, "function");
    try {
      const succeed = (value: unknown): void =>
        callback(null, ...(results?.(value, args) ?? (value === undefined ? [] : [value])));
      attempt(args, () => work(...args), succeed, callback);
    } catch (error: any) {
      if (THROWN_AT_ONCE.test(error?.code)) throw error;
      queueCompletion(() => callback(error));
    }
  };
}
