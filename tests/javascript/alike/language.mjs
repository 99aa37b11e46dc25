// The order of the loop, printing, text, time zones and traces.
import { AssertionError, deepStrictEqual } from "node:assert";
import { createSecretKey } from "node:crypto";
import { EventEmitter, on, once } from "node:events";
import { createInterface } from "node:readline/promises";
import { PassThrough } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { format, inspect, parseArgs, promisify, types } from "node:util";

const order = [];
setImmediate(() => order.push("immediate"));
process.nextTick(() => order.push("tick"));
Promise.resolve().then(() => order.push("promise"));
setTimeout(() => {
  process.nextTick(() => order.push("tick in a timer"));
  queueMicrotask(() => order.push("microtask in a timer"));
}, 20);
clearTimeout(setTimeout(() => order.push("never"), 1));
setInterval(() => order.push("never"), 1e6).unref();
await sleep(50);
console.log(order);

class Point {
  x = 1;
  get y() {
    return 2;
  }
}
const circle = { name: "a" };
circle.self = circle;
console.log(new Point(), circle, [Point, function f() {}, async () => {}], -0, 1n, Symbol("s"), new Date(0));
console.log(new Map([["a", { b: new Set([1]) }]]), new Map([[1, 2]]).keys(), new Map([[1, 2]]).entries());
console.log(Promise.resolve([4]), new Promise(() => {}), Buffer.from("é"), new Uint8Array(2), /a/giu);
console.log(
  Array.from({ length: 120 }, (_, n) => n * n),
  { a: { b: { c: { d: 1 } } } },
);
console.log(format("%s %d %i %j %o %%", "a", "2", 3.5, { b: 1 }, [1]), inspect("a'b\n"));
console.log(new URL("https://a.example/b c?d=1+2#e"), Object.create(null), new Headers({ a: "1" }).get("A"));
console.table([{ a: 1, b: "東京" }, { a: [1, 2], c: null }, 3]);
console.table(new Map([["k", 1]]));
console.group("group");
console.log({ long: "x".repeat(70), other: 1 });
console.groupEnd();

console.log("é".normalize("NFD").length, /\p{Script=Greek}/u.test("α"), "a\ud800b", "ß".toUpperCase());
console.log(
  new TextDecoder("shift_jis").decode(Uint8Array.of(0x93, 0xfa)),
  new TextDecoder().decode(Uint8Array.of(0xef, 0xbb, 0xbf, 0xff)),
);
for (const encoding of ["utf8", "utf16le", "latin1", "ascii", "base64", "base64url", "hex"]) {
  console.log(encoding, Buffer.from("añ€😀?>").toString(encoding), Buffer.from("61ff_-+/é", encoding).toString("hex"));
}
console.log(structuredClone({ when: new Date(5), set: new Set([circle]), bytes: Uint8Array.of(1) }));
console.log([1e21, 0.1 + 0.2, (2.5).toFixed(0), (1.005).toFixed(2), (255.5).toString(16), 1e-7]);

for (const text of [
  "2024-03-31T02:30",
  "2024-10-27T02:30",
  "2024-07-01",
  "March 5, 2024 10:00",
  "5 Mar 2024 10:00 EST",
  "2024/03/05",
  "3/5/2024 1:02 PM",
  "Tue, 05 Mar 2024 10:00:00 +0100",
  "2024-03-05 10:00:00",
  "nonsense",
]) {
  console.log(text, new Date(text), String(new Date(text)));
}
for (const [month, day] of [
  [2, 31],
  [9, 27],
]) {
  const hours = [0, 1, 2, 3, 4];
  console.log(
    hours.map((hour) => new Date(2024, month, day, hour, 30)),
    hours.map((hour) => new Date(2024, month, day).setHours(hour)),
  );
}
console.log(
  new (class extends Date {})(5) instanceof Date,
  new Date(NaN).setFullYear(2000),
  new Date(0).setMonth(NaN),
  new Date(99, 0),
);
console.log(Intl.DateTimeFormat().resolvedOptions().timeZone, new Date(2024, 0, 31, 25).getTimezoneOffset());

const emitter = new EventEmitter();
setTimeout(() => ["a", "b", "end"].forEach((word) => emitter.emit("word", word)));
const first = once(emitter, "word");
for await (const [word] of on(emitter, "word")) if (word === "end") break;
console.log(await first, await promisify(setTimeout)(1, "slept"), types.isPromise(first));
console.log(
  parseArgs({
    args: ["-v", "--top=3", "a"],
    options: { v: { type: "boolean" }, top: { type: "string" } },
    allowPositionals: true,
  }),
);
try {
  deepStrictEqual({ a: [1] }, { a: ["1"] });
} catch (error) {
  console.log(error instanceof AssertionError, error.code);
}

console.log([2 ** 53 + 2, 8.9e18, 1e300, -(2 ** 40), 2 ** 40 + 0.5].flatMap((a) => [7, 2 ** 35, 0.3, 0].map((b) => a % b)));
const tied = [{ k: 1, i: "a" }, { k: 1, i: "b" }, { k: 0, i: "c" }, undefined, { k: 1, i: "d" }];
console.log(
  tied.toSorted((a, b) => (a.k > b.k ? 1 : -1)),
  ["b", "a", "c"].sort((a, b) => (a < b ? -1 : 0)),
);
console.log(
  /(\d+)/.test("a12b"),
  RegExp.$1,
  RegExp.rightContext,
  "x-y".replace(/(\w)-/, () => RegExp.$1.toUpperCase()),
);
class Invalid extends Error {
  name = "Invalid";
}
console.log(new Invalid("why").stack.split("\n")[0], Object.getOwnPropertyNames(new Error("a")).sort(), typeof self);

console.log(types.isKeyObject(createSecretKey("secret")), types.isKeyObject({}));

for (const signal of [AbortSignal.abort(), AbortSignal.timeout(1)]) {
  const asker = createInterface({ input: new PassThrough(), output: process.stdout });
  const [unanswered] = await Promise.allSettled([asker.question("Go on? ", { signal }), sleep(10)]);
  asker.on("line", (line) => console.log(unanswered.reason.code, unanswered.reason.cause.name, line));
  asker.write("too late\n");
  asker.close();
}

for (const options of [{ groupIndentation: 4 }, { inspectOptions: { depth: 0 } }, { colorMode: true }]) {
  const own = new console.Console({ stdout: process.stdout, ...options });
  own.group("group");
  own.log({ a: { b: 1 } });
  own.dir({ a: { b: 1 } });
  own.groupEnd();
  own.log("after");
}

const recurse = () => recurse() + 1;
try {
  recurse();
} catch (error) {
  console.log(String(error));
}
console.log(new RangeError("why").stack.split("\n")[0], /main\.mjs:(\d+)/.exec(new Error().stack)[1]);
function inner() {
  throw new Error("thrown");
}
try {
  inner();
} catch (error) {
  console.log(/at (\w+) .*:(\d+):/.exec(error.stack).slice(1));
}
process.on("unhandledRejection", (reason, promise) => {
  console.log("unhandled", reason);
  setImmediate(() => promise.catch(() => {}));
});
process.on("rejectionHandled", () => console.log("handled after all"));
process.on("exit", (status) => console.log("exit", status));
(async () => {
  throw "late";
})();
