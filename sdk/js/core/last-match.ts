// `RegExp.$1` and its kin, which QuickJS lacks. To keep them slows every match, so that starts only
// once a file that names one is loaded.
import { define } from "./define.ts";

const SWITCH = "subharness.keepLastMatch";
const NAMED = /\bRegExp\s*(\.\s*(\$|lastMatch|lastParen|leftContext|rightContext|input\b)|\[\s*["']\$)/;

const PARTS: Record<string, (match: RegExpExecArray) => string | undefined> = {
  input: (match) => match.input,
  lastMatch: (match) => match[0],
  lastParen: (match) => match.slice(1).at(-1),
  leftContext: (match) => match.input.slice(0, match.index),
  rightContext: (match) => match.input.slice(match.index + match[0].length),
};
Object.assign(PARTS, {
  $_: PARTS.input,
  "$&": PARTS.lastMatch,
  "$+": PARTS.lastParen,
  "$`": PARTS.leftContext,
  "$'": PARTS.rightContext,
});
for (let group = 1; group <= 9; group += 1) PARTS[`$${group}`] = (match) => match[group];

let isKept = false;
let last: RegExpExecArray | undefined;

function keep(): void {
  if (isKept) return;
  isKept = true;
  const plainExec = RegExp.prototype.exec;
  define(RegExp.prototype, {
    exec(this: RegExp, text: string): RegExpExecArray | null {
      const match = plainExec.call(this, text);
      last = match ?? last;
      return match;
    },
  });
}

for (const [name, part] of Object.entries(PARTS)) {
  Object.defineProperty(RegExp, name, { get: () => (last && part(last)) ?? "", configurable: true });
}
define(globalThis, { [Symbol.for(SWITCH)]: keep });

/** The statement that a file's code needs before it, if any. */
export function preludeFor(code: string): string {
  return code.includes("RegExp") && NAMED.test(code) ? `globalThis[Symbol.for("${SWITCH}")]();` : "";
}
