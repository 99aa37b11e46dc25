// `performance`: the clock, with marks and measures.
import { define, defineClasses } from "../core/define.ts";

type Entry = { name: string; entryType: string; startTime: number; duration: number; detail: unknown };

let start = 0;
let entries: Entry[] = [];

export function startClock(): void {
  start = engine.now();
}

function timeOf(mark: unknown): number | undefined {
  if (typeof mark !== "string") return mark as number | undefined;
  const found = entries.findLast((entry) => entry.entryType === "mark" && entry.name === mark);
  if (!found) throw new DOMException(`The "${mark}" performance mark has not been set`, "SyntaxError");
  return found.startTime;
}

function add(entry: Entry): Entry {
  entries.push(entry);
  return entry;
}

function clear(type: string, name?: string): void {
  entries = entries.filter((entry) => entry.entryType !== type || (name !== undefined && entry.name !== name));
}

class Performance {
  #origin?: number;

  now = (): number => engine.now() - start;

  get timeOrigin(): number {
    this.#origin ??= Date.now() - this.now();
    return this.#origin;
  }

  mark(name: string, { startTime = this.now(), detail = null }: PerformanceMarkOptions = {}): Entry {
    return add({ name, entryType: "mark", startTime, duration: 0, detail });
  }

  measure(name: string, first?: string | PerformanceMeasureOptions, last?: string): Entry {
    const options: PerformanceMeasureOptions = typeof first === "object" ? first : { start: first, end: last };
    const given = timeOf(options.start);
    const end = timeOf(options.end) ?? (options.duration === undefined ? this.now() : (given ?? 0) + options.duration);
    const startTime = given ?? (options.duration === undefined ? 0 : end - options.duration);
    return add({ name, entryType: "measure", startTime, duration: end - startTime, detail: options.detail ?? null });
  }

  getEntries = (): Entry[] => entries.toSorted((a, b) => a.startTime - b.startTime);
  getEntriesByType = (type: string): Entry[] => this.getEntries().filter((entry) => entry.entryType === type);
  getEntriesByName = (name: string, type?: string): Entry[] =>
    (type ? this.getEntriesByType(type) : this.getEntries()).filter((entry) => entry.name === name);
  clearMarks = (name?: string): void => clear("mark", name);
  clearMeasures = (name?: string): void => clear("measure", name);

  /** `fetch` calls it. Nothing is kept. */
  markResourceTiming(): void {}
}

defineClasses({ Performance });
define(globalThis, { performance: new Performance() });
