// The SDK. Its types and documentation are in types.d.ts.
import settings from "build-settings";
import type * as Sdk from "subharness";

export class CloserLook extends Error {}
export class Incomplete extends Error {}
export class CallError extends Error {}
export class Denied extends CallError {
  name = "Denied";
}
export class Failed extends CallError {
  name = "Failed";
}

/** Makes a call to one of the host's interfaces. */
function call<T>(name: string, work: () => T): T {
  if (!settings.interfaces.includes(name)) {
    throw new Denied(`this program was built without the whitelist entry for \`${name}\``);
  }
  try {
    return work();
  } catch (error: any) {
    if (error?.code === "denied") throw new Denied(error.message);
    throw error?.code === "failed" ? new Failed(error.message) : error;
  }
}

export const shell: typeof Sdk.shell = {
  run: (command, stdin) => call("shell", () => engine.runShell(command, stdin)),
};

export const model: typeof Sdk.model = {
  chat(messages, { system, tools = [], schema, maxTokens } = {}) {
    const conversation = {
      system,
      messages,
      tools: tools.map((tool) => ({ ...tool, parameters: JSON.stringify(tool.parameters) })),
      replySchema: JSON.stringify(schema),
      maxTokens,
    };
    const wellFormed = (_: string, value: unknown): unknown =>
      typeof value === "string" ? value.toWellFormed() : value;
    return call("model", () => engine.chat(JSON.parse(JSON.stringify(conversation, wellFormed))));
  },
  ask: (prompt) => model.chat([prompt]).text,
  askFor(prompt, schema) {
    const { text } = model.chat([prompt], { schema });
    try {
      return JSON.parse(text.trim().replace(/^```(json)?|```$/g, ""));
    } catch (why) {
      throw new Failed(`the model's reply is not JSON: ${why}`);
    }
  },
};

/** The engine's number for each verdict and each execution that was given out. */
const issuedVerdicts = new WeakMap<object, number>();
const issuedExecutions = new WeakMap<object, number>();

function numberOf(issued: WeakMap<object, number>, given: object): number {
  const number = issued.get(given);
  if (number === undefined) throw new TypeError("only the host makes verdicts and executions");
  return number;
}

const executionNumber = (execution?: object): number | undefined =>
  execution ? numberOf(issuedExecutions, execution) : undefined;

function verdict(ask: () => EngineVerdict): Sdk.Verdict {
  const { number, kind, ...grounds } = call("verdicts", ask);
  const made = Object.freeze({
    kind,
    isPass: kind === "pass",
    isIndeterminate: kind === "indeterminate",
    ...grounds,
    submit: () => engine.submit(number),
  });
  issuedVerdicts.set(made, number);
  return made;
}

export const verdicts: typeof Sdk.verdicts = {
  fromRun: (execution) => verdict(() => engine.verdictOfRun(executionNumber(execution))),
  fromCheckpoint: ({ agrees, reason }, execution) =>
    verdict(() => engine.verdictOfCheckpoint(agrees, reason ?? "", executionNumber(execution))),
  all: (each) => verdict(() => engine.verdictOfAll(each.map((one) => numberOf(issuedVerdicts, one)))),
  sameRun: (a, b) => a.isPass && b.isPass && engine.isSameRun(numberOf(issuedVerdicts, a), numberOf(issuedVerdicts, b)),
};

export const tests: typeof Sdk.tests = {
  run({ named, command } = {}) {
    const report = call("tests", () => engine.runTests(named, command));
    const [kept, number] = report.execution;
    const execution = { number: () => number };
    issuedExecutions.set(execution, kept);
    return { ...report, execution, verdict: () => verdicts.fromRun(execution) };
  },
};

export const sql: typeof Sdk.sql = {
  query(database, statement, parameters = []) {
    const [columns, rows] = call("sql", () => engine.query(database, statement, JSON.stringify(parameters)));
    return { columns, rows: JSON.parse(rows) };
  },
};

export const review: typeof Sdk.review = {
  check(question, statement, { rows, columns }) {
    const found = call("review", () => engine.review(question, statement, rows.length, columns));
    return { ...found, restatement: found.restatement ?? undefined, agrees: found.agrees ?? undefined };
  },
};

export const ask: typeof Sdk.ask = (question, otherwise) => call("ask", () => engine.ask(question, otherwise));

export const memory: typeof Sdk.memory = {
  get: (key) => call("memory", () => engine.getNote(key)),
  set: (key, note) => call("memory", () => engine.setNote(key, note)),
  forget: (key) => call("memory", () => engine.setNote(key, undefined)),
  keys: () => call("memory", () => engine.noteKeys()),
};

export const programs: typeof Sdk.programs = {
  call: (program, input = {}) => JSON.parse(call("programs", () => engine.callProgram(program, JSON.stringify(input)))),
};

export const tools: typeof Sdk.tools = {
  call: (server, tool, args = {}) =>
    JSON.parse(call("tools", () => engine.callTool(server, tool, JSON.stringify(args)))),
};
