// Reading lines, cells and numbers, which the runtime does by quicker ways where it can.
import { createInterface } from "node:readline";
import { Readable } from "node:stream";

const show = (value) => console.log(JSON.stringify(value));
const attempt = (work) => {
  try {
    return work();
  } catch (error) {
    return error.name;
  }
};

const texts = ["", ",", "a", "a,b", ",a,,b,", "é,ÿ,€,😀", "\ud83d,\ude00", "a\0b,c\0", "a, b", "x".repeat(9000) + ",y"];
for (const text of texts) {
  for (const separator of [",", "\0", "", ", ", "é", "\ud83d", /,/, undefined, null, 0]) {
    const parts = text.split(separator);
    show([parts.length, parts.slice(0, 6).map((part) => part.slice(-9))]);
  }
}
let rope = "";
for (let number = 0; number < 3000; number += 1) rope += `${number},`;
show([rope.split(",").length, rope.split(",")[2999], rope.slice(10, 5000).split(",")[0]]);
for (const limit of [undefined, 0, 2, -1, "1", null]) show("a,b,c".split(",", limit));

const { split } = String.prototype;
show([split.name, split.length, Object.getOwnPropertyDescriptor(String.prototype, "split")]);
show([split.call(1.5, "."), split.call(new String("a,b"), ","), "a,b".split(), "a,b".split(",", 9, "more")]);
show([attempt(() => split.call(null, ",")), attempt(() => split.call(undefined)), attempt(() => new split())]);
show("a".split({ [Symbol.split]: (text, limit) => [typeof text, limit] }, 3));
const grown = "a,b".split(",");
grown.push("c");
show([grown, Array.isArray(grown), Object.keys(grown)]);

const numbers = [
  "0", "-0", "+7", "007", "1.", ".5", "-.5e1", "1e", "1e+", "1e5x", "12.5abc", "1_000", "0x1f", "0b11", "0o17", " 4 ",
  "0.1", "123.25", "9007199254740993", "9007199254740992.5", "1.7976931348623157e308", "1.7976931348623159e308",
  "5e-324", "2.4703282292062327e-324", "2.4703282292062328e-324", "1e400", "1e-400", "1e99999999999999999999",
  "2.2250738585072011e-308", "0." + "0".repeat(400) + "1e401", "1".repeat(400), "Infinity", "inf", "nan", "", "-", ".",
];
for (const text of numbers) console.log(Number(text), parseFloat(text), parseInt(text), parseInt(text, 16));
console.log(JSON.parse("[0.1, -0, 1e2, 12345678901234567890]"), 1_000.5e1, 0.30000000000000004, 10n ** 20n);

const linesOf = (...pieces) => createInterface({ input: Readable.from(pieces) })[Symbol.asyncIterator]();
const atOnce = linesOf("a\nb", "\nc\n\n", "d");
for (const { value, done } of await Promise.all(Array.from({ length: 7 }, () => atOnce.next()))) show([value, done]);
const stopped = linesOf("a\nb\nc\n");
for await (const line of stopped) {
  show(line);
  break;
}
