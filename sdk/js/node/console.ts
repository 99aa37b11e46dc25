// node:console, and the global.
import { define, tag } from "../core/define.ts";
import { wrongType } from "../core/errors.ts";
import { formatterFor, inspect } from "./inspect.ts";
import { tableOf } from "./console-table.ts";

type Stream = { write(text: string): unknown };
type Options = { groupIndentation?: number; inspectOptions?: object; colorMode?: boolean | "auto" };

function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Number(milliseconds.toFixed(3))}ms` : `${(milliseconds / 1000).toFixed(3)}s`;
}

/** The methods are closures, since scripts pass them around unbound. */
function methodsFor(stdout: Stream, stderr: Stream, options: Options): object {
  const { groupIndentation = 2, inspectOptions, colorMode } = options;
  const style = colorMode === true ? { colors: true, ...inspectOptions } : { ...inspectOptions };
  const format = formatterFor(style);
  const counts = new Map<string, number>();
  const starts = new Map<string, number>();
  let indent = "";
  const print = (stream: Stream, text: string): void => {
    stream.write(`${indent ? indent + text.replaceAll("\n", `\n${indent}`) : text}\n`);
  };
  const log = (...args: unknown[]): void => print(stdout, format(...args));
  const error = (...args: unknown[]): void => print(stderr, format(...args));
  const group = (...args: unknown[]): void => {
    if (args.length > 0) log(...args);
    indent += " ".repeat(groupIndentation);
  };
  const timeLog = (label = "default", ...args: unknown[]): void => {
    const start = starts.get(label);
    if (start === undefined) process.emitWarning(`No such label '${label}' for console.timeLog()`);
    else log("%s: %s", label, duration(engine.now() - start), ...args);
  };
  return {
    log,
    info: log,
    debug: log,
    dirxml: log,
    error,
    warn: error,
    dir: (value: unknown, own?: object) => print(stdout, inspect(value, { customInspect: false, ...style, ...own })),
    trace: (...args: unknown[]) => error(String(new Error(format(...args)).stack).replace(/^Error/, "Trace")),
    assert(isTrue: unknown, ...args: unknown[]): void {
      if (!isTrue) error(args.length > 0 ? `Assertion failed: ${format(...args)}` : "Assertion failed");
    },
    table: (data: unknown, columns?: string[]) => log(typeof data === "object" && data ? tableOf(data, columns) : data),
    count(label = "default"): void {
      counts.set(label, (counts.get(label) ?? 0) + 1);
      log(`${label}: ${counts.get(label)}`);
    },
    countReset: (label = "default") => void counts.delete(label),
    group,
    groupCollapsed: group,
    groupEnd: () => void (indent = indent.slice(groupIndentation)),
    time: (label = "default") => void starts.set(label, engine.now()),
    timeLog,
    timeEnd(label = "default"): void {
      timeLog(label);
      starts.delete(label);
    },
    // It does nothing where stdout is not a terminal.
    clear(): void {},
  };
}

class Console {
  constructor(first: any, second?: Stream) {
    const options = typeof first?.write === "function" ? { stdout: first, stderr: second } : (first ?? {});
    const { stdout, stderr } = options;
    if (typeof stdout?.write !== "function") throw wrongType("stdout", "a writable stream", stdout);
    Object.assign(this, methodsFor(stdout, stderr ?? stdout, options));
    define(this, { _stdout: stdout, _stderr: stderr ?? stdout });
  }
}

tag({ console: Console });
const console = Object.assign(new Console(process.stdout, process.stderr), { Console });
define(globalThis, { console });

export default console;
