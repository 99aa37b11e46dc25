// Reading a `.env` file's text, for `util.parseEnv` and `process.loadEnvFile`.
import { checkType } from "../core/errors.ts";

/** A name, and a value in one of three quotes or else up to any comment. */
const SETTING = /^[ \t]*(?:export[ \t]+)?([^\s=#]+)[ \t]*=[ \t]*(?:"([^"]*)"|'([^']*)'|`([^`]*)`|([^#\n]*))/gm;

export function parseEnv(text: string): Record<string, string> {
  checkType("content", text, "string");
  const variables: Record<string, string> = {};
  for (const [, name, double, single, backticked, bare] of text.replaceAll("\r", "").matchAll(SETTING)) {
    variables[name] = double?.replaceAll("\\n", "\n") ?? single ?? backticked ?? bare.trim();
  }
  return variables;
}
