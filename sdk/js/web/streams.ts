// Web streams, from `web-streams-polyfill`.
import * as streams from "web-streams-polyfill";
import { define } from "../core/define.ts";

// Node's own have these, by which node:stream and `fetch` tell whether a body was used.
const TESTS: Record<string, (stream: any) => boolean> = {
  disturbed: (stream) => stream._disturbed,
  errored: (stream) => stream._state === "errored",
  readable: (stream) => stream._state === "readable",
};
for (const [name, test] of Object.entries(TESTS)) {
  Object.defineProperty(streams.ReadableStream.prototype, Symbol.for(`nodejs.stream.${name}`), {
    get(): boolean {
      return test(this);
    },
  });
}

const STATE = Symbol("state");
const CLOSING = Symbol("closing");

function settleClosing(stream: any): void {
  if (stream[STATE] === "closed") stream[CLOSING]?.resolve();
  // The polyfill stores the error just after the state.
  if (stream[STATE] === "errored") queueMicrotask(() => stream[CLOSING]?.reject(stream._storedError));
}

// They also wait for a stream's end without locking it, which takes a watch on its state.
for (const { prototype } of [streams.ReadableStream, streams.WritableStream]) {
  Object.defineProperties(prototype, {
    _state: {
      get(): string {
        return this[STATE];
      },
      set(state: string): void {
        this[STATE] = state;
        settleClosing(this);
      },
    },
    [Symbol.for("nodejs.webstream.isClosedPromise")]: {
      get(): object {
        this[CLOSING] ??= Promise.withResolvers();
        settleClosing(this);
        return this[CLOSING];
      },
    },
  });
}

export const plainStreams: Record<string, unknown> = { ...streams };
define(globalThis, plainStreams);
