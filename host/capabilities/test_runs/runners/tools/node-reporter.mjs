// Tells the host how each test ended. Node also reports suites and whole files as if they were tests.
import { resolve } from "node:path";

/**
 * @param {AsyncIterable<{type: string, data: any}>} events
 * @returns {AsyncGenerator<string>}
 */
export default async function* report(events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const isFile = data.nesting === 0 && resolve(data.name) === (data.file ?? resolve(data.name));
    const error = data.details?.error;
    if (data.details?.type === "suite" && (!error || error.failureType === "subtestsFailed")) continue;
    if (isFile && !error) continue;
    const failed = type === "test:fail" ? "failed" : "passed";
    const line = {
      file: data.file ?? data.name,
      name: isFile || data.details?.type === "suite" ? null : data.name,
      ending: data.skip || data.todo ? "skipped" : failed,
      output: String(error?.cause?.stack ?? error?.cause ?? error?.message ?? ""),
    };
    yield `${JSON.stringify(line)}\n`;
  }
}
