// Compare each locale with English and write a to-do file for the translators.
import { promises as fs } from "node:fs";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";

interface Messages {
  [key: string]: string | Messages;
}
type Gap = { kind: "missing" | "obsolete"; key: string } | { kind: "placeholders"; key: string; expected: Set<string> };

const root = join(dirname(fileURLToPath(import.meta.url)), "locales");
const flatten = (tree: Messages, prefix = ""): [string, string][] =>
  Object.entries(tree).flatMap(([k, v]): [string, string][] => (typeof v === "string" ? [[prefix + k, v]] : flatten(v, `${prefix}${k}.`)));
const load = async (file: string) => new Map(flatten(JSON.parse(await fs.readFile(join(root, file), "utf8"))));
const placeholders = (text: string) => new Set<string>(text.match(/(?<=\{)\p{L}+(?=\})/gu));

function* compare(source: ReadonlyMap<string, string>, target: ReadonlyMap<string, string>): Iterable<Gap> {
  for (const [key, text] of source) {
    const translated = target.get(key);
    const expected = placeholders(text);
    if (translated === undefined) yield { kind: "missing", key };
    else if (!isDeepStrictEqual(expected, placeholders(translated))) yield { kind: "placeholders", key, expected };
  }
  for (const key of target.keys()) if (!source.has(key)) yield { kind: "obsolete", key };
}

const english = await load("en.json");
const todo: Record<string, Record<string, string | undefined>> = {};
const languages = new Intl.DisplayNames("en", { type: "language" });
for (const file of (await fs.readdir(root)).filter((f) => f !== "en.json").sort()) {
  const code = basename(file, ".json");
  console.group(`${languages.of(code)} (${code})`);
  for (const gap of compare(english, await load(file))) {
    if (gap.kind === "placeholders") console.log(`${gap.key}: expected`, gap.expected);
    else console.log(`${gap.key}: ${gap.kind}`);
    if (gap.kind !== "obsolete") (todo[code] ??= {})[gap.key] = english.get(gap.key);
  }
  console.groupEnd();
}
await fs.writeFile("todo.json", JSON.stringify(todo, null, "\t") + "\n");
