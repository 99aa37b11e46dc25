// The entry of a built project, whose main.js exports `run`.
import { perform } from "./entry.js";
import { run } from "subharness-main";

/**
 * Turns a place in the bundle into one in the project. build.js defines the list.
 * @type {(frame: string) => string | undefined}
 */
function place(frame) {
  const [, func, line, column] = /^(.*)@.*:(\d+):(\d+)$/.exec(frame) ?? [];
  const own = /** @type {{subharnessLines?: (string | null)[]}} */ (globalThis).subharnessLines?.[Number(line) - 1];
  return own ? `${func}@${own}:${column}` : undefined;
}

export const job = { run: (/** @type {string} */ input) => perform(() => run, input, place) };
