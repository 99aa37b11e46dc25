// A WeakRef must keep its target for the rest of the turn. QuickJS's lets go at once.
import { define } from "./define.ts";

/** The loop empties it. */
export const keptThisTurn: unknown[] = [];

class WeakRef<T extends WeakKey> extends globalThis.WeakRef<T> {
  constructor(target: T) {
    super(target);
    keptThisTurn.push(target);
  }
}

define(globalThis, { WeakRef });
