// Calls a program's `run`, and turns how it ends into an ending.
import bindings from "subharness-bindings";
import { CloserLook, Denied, Failed, Incomplete } from "./subharness.js";

const MOST_REDIRECTS = 20;
const sendOnce = globalThis.fetch;

/**
 * The engine's own `fetch` follows no redirect. Here each hop is a request that the gate judges.
 * @type {(resource: string | URL | Request, init?: RequestInit, hops?: number) => Promise<Response>}
 */
async function fetch(resource, init = {}, hops = 0) {
  const request = new Request(resource instanceof Request ? resource : String(resource), init);
  const { url, method } = request;
  const headers = new Headers(request.headers);
  const response = await sendOnce(request).catch((why) => {
    const Kind = /denied/i.test(why.message) ? Denied : Failed;
    throw new TypeError(`fetch failed: ${method} ${url}: ${why.message}`, { cause: new Kind(why.message) });
  });
  const location = response.headers.get("location");
  if (!location || ![301, 302, 303, 307, 308].includes(response.status) || init.redirect === "manual") return response;
  if (hops === MOST_REDIRECTS || init.redirect === "error") throw new TypeError(`fetch failed: ${url} redirects`);
  const next = new URL(location, url);
  if (next.origin !== new URL(url).origin) headers.delete("authorization");
  const kept = response.status >= 307 ? { method, body: init.body } : { method: method === "HEAD" ? method : "GET" };
  return fetch(next, { ...kept, headers }, hops + 1);
}

/** @type {Record<string, string> | undefined} */
let variables;

Object.assign(globalThis, {
  fetch,
  process: {
    cwd: () => "/",
    get env() {
      return (variables ??= Object.fromEntries(bindings.variables.all()));
    },
  },
});

/**
 * `load` gives the program's `run`. `place` turns a line of a stack into the program's own, if it is.
 * @type {(load: () => unknown, input: string, place: (frame: string) => string | undefined) => Promise<{tag: string, val: string}>}
 */
export async function perform(load, input, place) {
  try {
    const run = await load();
    if (typeof run !== "function") throw new CloserLook("it exports no function `run(input)`");
    return { tag: "done", val: JSON.stringify(await run(JSON.parse(input))) ?? "null" };
  } catch (error) {
    if (error instanceof CloserLook) return { tag: "closer-look", val: error.message };
    if (error instanceof Incomplete) return { tag: "incomplete", val: error.message };
    const stack = error instanceof Error ? (error.stack ?? "").split("\n") : [];
    const frames = stack.flatMap((frame) => place(frame) ?? []);
    console.error([String(error), ...frames.map((frame) => `    at ${frame.replace(/^.*<@|^@/, "")}`)].join("\n"));
    const where = frames[0]?.replace(/^.*@|:\d+$/g, "");
    return { tag: "closer-look", val: where ? `${where}: ${error}` : String(error) };
  }
}
