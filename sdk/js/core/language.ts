// Globals that need nothing else of the library.
import { define } from "./define.ts";

// QuickJS's own seed is in the snapshot, and would be the same at every run.
define(Math, { random: engine.random });
define(globalThis, { global: globalThis, self: globalThis });

type Cells = Record<number, any>;

/** Stores what `combine` makes of a cell and a value, and gives what the cell held. */
function changing(
  combine: (old: any, value: any, other: any) => unknown,
): (cells: Cells, at: number, ...values: any[]) => unknown {
  return (cells, at, value, other) => {
    const old = cells[at];
    cells[at] = combine(old, value, other);
    return old;
  };
}

// There is one thread, so each of these is a plain operation. Scripts use `wait` to sleep.
const Atomics = {
  add: changing((old, value) => old + value),
  sub: changing((old, value) => old - value),
  and: changing((old, value) => old & value),
  or: changing((old, value) => old | value),
  xor: changing((old, value) => old ^ value),
  exchange: changing((_, value) => value),
  compareExchange: changing((old, expected, value) => (old === expected ? value : old)),
  load: (cells: Cells, at: number): unknown => cells[at],
  store: (cells: Cells, at: number, value: unknown): unknown => (cells[at] = value),
  notify: (): number => 0,
  wait(cells: Cells, at: number, expected: unknown, milliseconds = Infinity): string {
    if (cells[at] !== expected) return "not-equal";
    engine.sleep(milliseconds);
    return "timed-out";
  },
};
define(globalThis, { Atomics });
