// Filter NDJSON events from stdin, pseudonymising them before they go to a vendor.
import { createHmac } from "node:crypto";
import { stdin, stdout, env } from "node:process";
import { pipeline } from "node:stream/promises";
import policy from "./policy.json" with { type: "json" };

const pseudonym = (value) => createHmac("sha256", env.REDACT_SALT).update(String(value)).digest("base64url").slice(0, 10);
const stats = { written: 0, dropped: 0, malformed: [] };

async function* lines(source) {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of source) {
    const parts = (rest + decoder.decode(chunk, { stream: true })).split(/\r?\n/);
    rest = parts.pop();
    yield* parts;
  }
  if (rest) yield rest;
}

function scrub(key, value) {
  if (policy.remove.includes(key)) return undefined;
  if (policy.hash.includes(key)) return pseudonym(value);
  return typeof value === "string" ? value.replaceAll(/\b(\d+\.\d+\.\d+)\.\d+\b/g, "$1.x") : value;
}

async function* redact(source) {
  let number = 0;
  for await (const line of source) {
    number++;
    let event;
    try {
      event = JSON.parse(line);
    } catch {
      stats.malformed.push(number);
      continue;
    }
    if (event.level === "debug") stats.dropped++;
    else {
      stats.written++;
      yield JSON.stringify(event, scrub) + "\n";
    }
  }
}

await pipeline(stdin, lines, redact, stdout, { end: false });
console.log(stats);
