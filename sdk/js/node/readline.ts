// node:readline and node:readline/promises, as they are where no stream is a terminal.
import EventEmitter from "node:events";
import { StringDecoder } from "node:string_decoder";
import { PROMISIFIED, define } from "../core/define.ts";
import { abortError, coded, lacking, unsupported, wrongType } from "../core/errors.ts";

type Answer = (line: string) => void;
type QuestionOptions = { signal?: AbortSignal };

/** A generator that gave each line itself would take several promises for it. */
function oneByOne(batches: AsyncGenerator<string[]>): AsyncIterableIterator<string> {
  let batch: string[] = [];
  let at = 0;
  let refilling: Promise<IteratorResult<string[]>> | undefined;

  function next(): Promise<IteratorResult<string>> {
    if (at < batch.length) return Promise.resolve({ value: batch[at++], done: false });
    refilling ??= refill();
    return refilling.then(({ done }) => (done ? { value: undefined, done } : next()));
  }

  async function refill(): Promise<IteratorResult<string[]>> {
    try {
      const result = await batches.next();
      batch = result.value ?? [];
      at = 0;
      return result;
    } finally {
      refilling = undefined;
    }
  }

  async function end(): Promise<IteratorResult<string>> {
    batch = [];
    await batches.return(undefined);
    return { value: undefined, done: true };
  }

  const iterator = { next, return: end, [Symbol.asyncIterator]: (): AsyncIterableIterator<string> => iterator };
  return iterator;
}

class Interface extends EventEmitter {
  input: NodeJS.ReadableStream;
  output?: NodeJS.WritableStream;
  terminal = false;
  closed = false;
  line = "";
  #prompt: string;
  #decoder = new StringDecoder();
  #unfinished = "";
  #endedInReturn = false;
  #answer?: Answer;
  #lines?: AsyncIterableIterator<string>;

  constructor(first: any, second?: NodeJS.WritableStream) {
    super();
    const options = first?.input ? first : { input: first, output: second };
    if (typeof options.input?.on !== "function") throw wrongType("input", "a readable stream", options.input);
    if (options.terminal && options.output) throw unsupported("readline's option `terminal`");
    this.input = options.input;
    this.output = options.output;
    this.#prompt = options.prompt ?? "> ";
    const listeners = {
      data: (data: string | Buffer) => this.write(data),
      end: () => this.#end(),
      error: (error: Error) => this.emit("error", error),
    };
    for (const [type, listener] of Object.entries(listeners)) {
      this.input.on(type, listener);
      this.once("close", () => this.input.removeListener(type, listener));
    }
    options.signal?.addEventListener("abort", () => this.close());
    this.input.resume();
  }

  write(data: string | Buffer): void {
    let text = this.#decoder.write(data);
    if (text === "") return;
    // A CRLF can lie across two chunks.
    if (this.#endedInReturn && text.startsWith("\n")) text = text.slice(1);
    this.#endedInReturn = text.endsWith("\r");
    const lines = text.includes("\r") ? text.split(/\r\n|\n|\r/) : text.split("\n");
    lines[0] = this.#unfinished + lines[0];
    this.#unfinished = lines.pop() ?? "";
    for (const line of lines) this.#give(line);
  }

  #give(line: string): void {
    const answer = this.#answer;
    this.#answer = undefined;
    if (answer) answer(line);
    else this.emit("line", line);
  }

  #end(): void {
    if (this.#unfinished) this.emit("line", this.#unfinished);
    this.close();
  }

  question(query: string, ...rest: any[]): unknown {
    if (this.closed) throw coded(Error, "ERR_USE_AFTER_CLOSE", "readline was closed");
    const answer: Answer = rest.at(-1);
    const signal: AbortSignal | undefined = rest[0]?.signal;
    if (signal?.aborted) return undefined;
    signal?.addEventListener("abort", () => this.#withdraw(answer));
    this.#answer ??= answer;
    this.resume();
    this.output?.write(query);
    return undefined;
  }

  #withdraw(answer: Answer): void {
    if (this.#answer !== answer) return;
    this.#answer = undefined;
    this.output?.write("\r\n");
  }

  prompt(): void {
    this.resume();
    this.output?.write(this.#prompt);
  }

  setPrompt(prompt: string): void {
    this.#prompt = prompt;
  }

  getPrompt(): string {
    return this.#prompt;
  }

  pause(): this {
    this.input.pause();
    this.emit("pause");
    return this;
  }

  resume(): this {
    this.input.resume();
    return this;
  }

  close(): void {
    if (this.closed) return;
    this.pause();
    this.closed = true;
    this.emit("close");
  }

  [Symbol.dispose](): void {
    this.close();
  }

  [Symbol.asyncIterator](): AsyncIterableIterator<string> {
    this.#lines ??= this.#readLines();
    return this.#lines;
  }

  /** It listens from now on, and holds the input back while lines are waiting. */
  #readLines(): AsyncIterableIterator<string> {
    let waiting: string[] = [];
    let failure: Error | undefined;
    let wake = (): void => {};
    this.on("line", (line: string) => {
      if (waiting.push(line) > 1) return;
      this.input.pause();
      wake();
    });
    this.on("close", () => wake());
    this.on("error", (error: Error) => {
      failure = error;
      wake();
    });
    async function* batches(reader: Interface): AsyncGenerator<string[]> {
      while (waiting.length > 0 || !reader.closed) {
        const batch = waiting;
        waiting = [];
        if (batch.length > 0) yield batch;
        if (waiting.length > 0) continue;
        if (failure) throw failure;
        if (reader.closed) return;
        reader.resume();
        await new Promise<void>((resolve) => (wake = resolve));
      }
    }
    return oneByOne(batches(this));
  }
}

function promiseAnswer(this: Interface, query: string, options?: QuestionOptions): Promise<string> {
  return new Promise((resolve, reject) => {
    const signal = options?.signal;
    if (signal?.aborted) throw abortError(signal);
    signal?.addEventListener("abort", () => reject(abortError(signal)));
    Interface.prototype.question.call(this, query, options, resolve);
  });
}

class PromisingInterface extends Interface {
  question(query: string, options?: QuestionOptions): Promise<string> {
    return promiseAnswer.call(this, query, options);
  }
}

define(Interface.prototype.question, { [PROMISIFIED]: promiseAnswer });

function control(stream: NodeJS.WritableStream | undefined, sequence: string, done?: unknown): boolean {
  if (typeof done === "function") process.nextTick(done, null);
  return stream?.write(sequence) ?? true;
}

const CSI = "\u001b[";
const move = (by: number, back: string, on: string): string => (by ? `${CSI}${Math.abs(by)}${by < 0 ? back : on}` : "");

export const promises = {
  Interface: PromisingInterface,
  createInterface: (first: unknown, second?: NodeJS.WritableStream) => new PromisingInterface(first, second),
  ...lacking("readline/promises", "Readline"),
};

export default {
  Interface,
  createInterface: (first: unknown, second?: NodeJS.WritableStream) => new Interface(first, second),
  clearLine: (stream: any, direction: number, done?: unknown) =>
    control(stream, `${CSI}${["1", "2", "0"][Math.sign(direction || 0) + 1]}K`, done),
  clearScreenDown: (stream: any, done?: unknown) => control(stream, `${CSI}0J`, done),
  cursorTo: (stream: any, x: number, y?: unknown, done = y) =>
    control(stream, typeof y === "number" ? `${CSI}${y + 1};${x + 1}H` : `${CSI}${x + 1}G`, done),
  moveCursor: (stream: any, x: number, y: number, done?: unknown) =>
    control(stream, move(x, "D", "C") + move(y, "A", "B"), done),
  promises,
  ...lacking("readline", "emitKeypressEvents"),
};
