// The SDK. Its types and documentation are in types.d.ts.
import bindings from "subharness-bindings";

/** @import * as Sdk from "subharness" */

export class CloserLook extends Error {}
export class Incomplete extends Error {}
export class CallError extends Error {}
export class Denied extends CallError {
  name = "Denied";
}
export class Failed extends CallError {
  name = "Failed";
}

/** @type {(name: string, func: string, ...args: unknown[]) => any} */
function call(name, func, ...args) {
  if (!bindings[name]) throw new Denied(`this program was built without the whitelist entry for \`${name}\``);
  try {
    return bindings[name][func](...args);
  } catch (error) {
    const why = /** @type {{payload?: {tag: string, val: string}}} */ (error).payload;
    throw why ? new (why.tag === "denied" ? Denied : Failed)(why.val) : error;
  }
}

/** @type {typeof Sdk.shell} */
export const shell = { run: (command, stdin) => call("shell", "run", command, stdin) };

/** @type {typeof Sdk.model} */
export const model = {
  chat: (messages, { system, tools = [], schema, maxTokens } = {}) =>
    call("model", "chat", {
      system,
      messages: messages.map((val) => ({
        tag: typeof val === "string" ? "user" : "calls" in val ? "assistant" : "tool",
        val,
      })),
      tools: tools.map((tool) => ({ ...tool, parameters: JSON.stringify(tool.parameters) })),
      replySchema: JSON.stringify(schema),
      maxTokens,
    }),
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

/** @type {WeakMap<Sdk.Verdict, {tag: string, val: any}>} */
const issued = new WeakMap();

/** @type {(given: {tag: Sdk.Verdict["kind"], val: any}) => Sdk.Verdict} */
function verdict(given) {
  const isPass = given.tag === "pass";
  const made = Object.freeze({
    kind: given.tag,
    isPass,
    isIndeterminate: given.tag === "indeterminate",
    ...(isPass ? { evidenceRef: given.val.evidenceRef() } : given.val),
    submit: () => call("verdicts", "submit", given),
  });
  issued.set(made, given);
  return made;
}

/** @type {typeof Sdk.verdicts} */
export const verdicts = {
  fromRun: (execution) => verdict(call("verdicts", "fromRun", execution)),
  fromCheckpoint({ agrees, reason }, execution) {
    const judge = agrees ? { tag: "yes" } : { tag: agrees === false ? "no" : "unavailable", val: reason };
    return verdict(call("verdicts", "fromCheckpoint", judge, execution));
  },
  all: (each) => verdict(call("verdicts", "all", each.map((one) => issued.get(one)))),
  sameRun: (a, b) => a.isPass && b.isPass && call("verdicts", "sameRun", issued.get(a)?.val, issued.get(b)?.val),
};

/** @type {typeof Sdk.tests} */
export const tests = {
  run({ named, command } = {}) {
    const which = named ? { tag: "named", val: named } : { tag: "all" };
    const report = call("tests", "run", command === undefined ? which : { tag: "command", val: command });
    return { ...report, verdict: () => verdicts.fromRun(report.execution) };
  },
};

/** @type {typeof Sdk.sql} */
export const sql = {
  query(database, statement, parameters = []) {
    const { columns, rows } = call("sql", "query", database, statement, JSON.stringify(parameters));
    return { columns, rows: JSON.parse(rows) };
  },
};

/** @type {typeof Sdk.review} */
export const review = {
  check: (question, statement, { rows, columns }) =>
    call("review", "check", question, statement, { rows: BigInt(rows.length), columns }),
};

/** @type {typeof Sdk.ask} */
export const ask = (question, otherwise) => call("ask", "ask", question, otherwise);

/** @type {typeof Sdk.memory} */
export const memory = {
  get: (key) => call("memory", "get", key),
  set: (key, note) => call("memory", "set", key, note),
  forget: (key) => call("memory", "set", key, undefined),
  keys: () => call("memory", "keys"),
};

/** @type {typeof Sdk.programs} */
export const programs = {
  call: (program, input = {}) => JSON.parse(call("programs", "call", program, JSON.stringify(input))),
};

/** @type {typeof Sdk.tools} */
export const tools = {
  call: (server, tool, args = {}) => JSON.parse(call("tools", "call", server, tool, JSON.stringify(args))),
};
