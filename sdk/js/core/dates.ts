// QuickJS turns a local time into UTC with the offset that holds when UTC reads the same. That is an
// hour out for some hours around each change of the clocks. So whatever does that is wrapped here.
import { define } from "./define.ts";

const Plain = globalThis.Date;
const prototype: Record<string, any> = Plain.prototype;

/** `work` must only turn a local time into UTC. */
function fromLocal(work: () => number): number {
  engine.setTimesAreLocal(true);
  try {
    return work();
  } finally {
    engine.setTimesAreLocal(false);
  }
}

function parse(given: unknown): number {
  const text = `${given}`;
  return fromLocal(() => Plain.parse(text));
}

function Date(...args: any[]): unknown {
  if (!new.target) return new Plain().toString();
  if (args.length > 1) {
    const fields = args.map(Number);
    return Reflect.construct(Plain, [fromLocal(() => Reflect.construct(Plain, fields).getTime())], new.target);
  }
  return Reflect.construct(Plain, typeof args[0] === "string" ? [parse(args[0])] : args, new.target);
}

for (const field of ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"]) {
  const setInUtc = prototype[`setUTC${field}`];
  define(prototype, {
    [`set${field}`](this: Date, ...values: unknown[]): number {
      const clock = new Plain(this.getTime() - this.getTimezoneOffset() * 60_000);
      const reading = setInUtc.apply(clock, values);
      return this.setTime(Number.isNaN(reading) ? NaN : parse(clock.toISOString().slice(0, -"Z".length)));
    },
  });
}

Object.defineProperty(Date, "prototype", { value: prototype });
define(prototype, { constructor: Date });
define(Date, { now: Plain.now, UTC: Plain.UTC, parse });
define(globalThis, { Date });
