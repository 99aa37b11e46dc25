// A call is made at once. Its answer comes in a later turn of the loop, as it would from Node's threads.
import { abortError, checkType } from "../../core/errors.ts";
import { queueCompletion } from "../../core/loop.ts";

type Func = (...args: any[]) => any;

/** A wrong argument is thrown at once, as Node does, and not given to a callback. */
const THROWN_AT_ONCE = /^ERR_(INVALID|OUT_OF|NOT_SUPPORTED)/;

/** An abort before the answer is the answer, though the work has been done. */
function answer(args: any[], succeed: () => void, fail: (error: unknown) => void): void {
  const signal = args.find((argument) => argument?.signal)?.signal;
  queueCompletion(() => (signal?.aborted ? fail(abortError(signal)) : succeed()));
}

/** `args` are looked through for a signal. */
export function promised<T>(work: () => T, args: unknown[] = []): Promise<T> {
  return new Promise((resolve, reject) => {
    try {
      const value = work();
      answer(args, () => resolve(value), reject);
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
      const value = work(...args);
      const given = results?.(value, args) ?? (value === undefined ? [] : [value]);
      answer(args, () => callback(null, ...given), callback);
    } catch (error: any) {
      if (THROWN_AT_ONCE.test(error?.code)) throw error;
      queueCompletion(() => callback(error));
    }
  };
}
