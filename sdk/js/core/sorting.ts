// Many comparators never give 0, or never give 1, and then the order depends on how they are asked.
// V8 asks only whether the later of two items goes first, so that is all that is asked here.
import { define } from "./define.ts";

const { sort: plainSort } = Array.prototype;

function sort(this: unknown[], compare?: (a: unknown, b: unknown) => number): unknown[] {
  if (typeof compare !== "function") return plainSort.call(this, compare);
  // These go last, and are never compared.
  const items = Array.prototype.filter.call(this, (item) => item !== undefined);
  if (items.length < this.length) plainSort.call(this, () => 0);
  const places = Array.from(items.keys());
  plainSort.call(places, (a, b) => {
    if (a > b) return compare(items[a], items[b]) < 0 ? -1 : 1;
    return compare(items[b], items[a]) < 0 ? 1 : -1;
  });
  for (let at = 0; at < places.length; at += 1) this[at] = items[places[at]];
  return this;
}

function toSorted(this: ArrayLike<unknown>, compare?: (a: unknown, b: unknown) => number): unknown[] {
  return sort.call(Array.from(this), compare);
}

define(Array.prototype, { sort, toSorted });
