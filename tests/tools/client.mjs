// Drives `subharness mcp` with the official TypeScript client, which validates structured results.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { setTimeout } from "node:timers/promises";

const binary = process.argv[2];
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
client.setRequestHandler(ElicitRequestSchema, ({ params }) =>
  params.message.includes("write out/yes") ? { action: "accept", content: {} } : { action: "decline" },
);
await client.connect(new StdioClientTransport({ command: binary, args: ["mcp"], env: process.env }));

const run = (name, steps, options) => client.callTool({ name, arguments: { do: steps } }, undefined, options);

async function untilTasksSay(words) {
  const patience = Date.now() + 120_000;
  while (!execFileSync(binary, ["tasks", "--json"], { encoding: "utf8" }).includes(words)) {
    assert(Date.now() < patience, words);
    await setTimeout(20);
  }
}

const { tools } = await client.listTools();
assert.deepEqual(tools.find((tool) => tool.name === "typed").outputSchema.properties.output.required, ["did"]);
assert.deepEqual((await run("typed", [["length", "ab"]])).structuredContent.output, { did: [2] });
assert.match((await run("typed", [["trap"]])).structuredContent.fell_back, /the long way/);
assert((await run("typed", [["incomplete", "no"]])).isError);
const steps = [{ subject: "typed", input: {} }];
const flow = await client.callTool({ name: "subharness_flow", arguments: { steps, last: true } });
assert.deepEqual(flow.structuredContent.reply, { did: [] });

assert.deepEqual((await run("writer", [["write", "out/yes", ""]])).structuredContent.files, ["out/yes"]);
assert.match((await run("writer", [["write", "out/no", ""]])).content[0].text, /you said no/);

const abort = new AbortController();
const spinning = assert.rejects(run("typed", [["spin"]], { signal: abort.signal }));
await untilTasksSay('"running"');
abort.abort();
await spinning;
await untilTasksSay("it was cancelled");
assert(!(await run("typed", [])).isError);
await client.close();
console.log("all checks ran");
