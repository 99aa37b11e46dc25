/**
 * The SDK for subharness programs. A program exports `run(input)`, which returns its output.
 *
 * `fetch` and Node's common modules work as usual, inside the whitelist. Each capability here
 * needs its own entry, and throws `Denied` without it.
 */
declare module "subharness" {
  export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };

  /** Throw this when the input is not the kind that the program knows. */
  export class CloserLook extends Error {}
  /** Throw this when the job cannot be finished. Nothing else is tried. */
  export class Incomplete extends Error {}
  /** A call to the host gave no answer. */
  export class CallError extends Error {}
  /** The gate refused the call, and nothing happened. */
  export class Denied extends CallError {}
  /** The call was allowed and did not work. */
  export class Failed extends CallError {}

  /** A confined shell. Needs the entry `bash`. */
  export const shell: {
    run(command: string, stdin?: string): { status: number; stdout: string; stderr: string; cut: boolean };
  };

  export interface Reply {
    text: string;
    /** The arguments are as the model wrote them, which may not be JSON. */
    calls: { id: string; name: string; arguments: string }[];
  }
  /** Something said to the model, an earlier reply, or the answer to one of its calls. */
  export type Message = string | Reply | { id: string; text: string };
  export interface ChatOptions {
    system?: string;
    tools?: { name: string; description: string; parameters: Json }[];
    schema?: Json;
    maxTokens?: number;
  }
  /** The operator's model. Needs the entry `model`. */
  export const model: {
    chat(messages: Message[], options?: ChatOptions): Reply;
    ask(prompt: string): string;
    /** Asks for JSON of this shape. Not every server holds a model to it. */
    askFor<T = Json>(prompt: string, schema: Json): T;
  };

  /** The host's answer to "do the tests pass?". */
  export interface Verdict {
    readonly kind: "pass" | "fail" | "indeterminate";
    readonly isPass: boolean;
    readonly isIndeterminate: boolean;
    readonly evidenceRef?: string;
    readonly code?: string;
    readonly detail?: string;
    /** Makes this the run's verdict. The host checks a pass again when the program returns. */
    submit(): void;
  }
  export interface Report {
    passed: number;
    failed: number;
    skipped: number;
    failures: { name: string; output: string }[];
    output: string;
    /** The host's own record, which cannot be read or made. */
    execution: object;
    verdict(): Verdict;
  }
  /** The workspace's tests. Needs the entry `tests`. Only a run of all of them can lead to a pass. */
  export const tests: { run(which?: { named?: string[]; command?: string }): Report };
  export const verdicts: {
    fromRun(execution?: object): Verdict;
    /** A judge may veto. One with no `agrees` could not answer. */
    fromCheckpoint(judge: { agrees?: boolean; reason: string }, execution?: object): Verdict;
    all(verdicts: Verdict[]): Verdict;
    sameRun(a: Verdict, b: Verdict): boolean;
  };

  export interface Table {
    columns: string[];
    rows: Json[][];
  }
  /** Read-only queries on a SQLite file. Needs the entry `sql:PATH`. */
  export const sql: { query(database: string, statement: string, parameters?: Json[]): Table };
  /** The round trip. Needs the entry `model`, which sees the table's shape and none of its values. */
  export const review: {
    check(
      question: string,
      statement: string,
      result: Table,
    ): { restatement?: string; agrees?: boolean; reason: string; diverged: boolean };
  };

  /** Asks the person. Needs the entry `ask`. With nobody there and no default, the run ends. */
  export function ask(question: string, otherwise?: string): string;
  /** Notes that a saved program keeps across runs. Needs the entry `memory`. */
  export const memory: {
    get(key: string): string | undefined;
    set(key: string, note: string): void;
    forget(key: string): void;
    keys(): string[];
  };
  /** Other saved programs. Needs the entry `call:PROGRAM`. */
  export const programs: { call<T = Json>(program: string, input?: Json): T };
  /** Tools of the operator's MCP servers. Needs the entry `mcp:SERVER/TOOL`. */
  export const tools: { call<T = Json>(server: string, tool: string, args?: Record<string, Json>): T };
}
