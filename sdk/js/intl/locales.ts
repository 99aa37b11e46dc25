// Choosing a locale, and reading its data.
import settings from "build-settings";
import { inflater, FINISH } from "../node/zlib-coders.ts";

export interface Locale {
  /** As `resolvedOptions` gives it, without its keys. */
  name: string;
  /** The locale whose data it uses. */
  source: string;
  /** The keys after `-u-`. */
  keys: Record<string, string>;
}

const DEFAULT = "en-US";
const { locales, defaults, languages, names, ends } = settings.locales;
const partNames = names.split(" ");
const read = new Map<string, any>();

export function getCanonicalLocales(given: any = []): string[] {
  if (given === null) throw new TypeError("Incorrect locale information provided");
  const tags = typeof given === "string" || given instanceof Intl.Locale ? [given] : Array.from(given);
  const canonical = tags.map((tag) => {
    const found = String(tag).includes("_") ? undefined : engine.canonicalLocale(String(tag));
    if (!found) throw new RangeError("Incorrect locale information provided");
    return found;
  });
  return [...new Set(canonical)];
}

function find(tag: string): Locale | undefined {
  const name = tag.replace(/-[a-z]-.*/, "");
  const [language, script, region] = (engine.maximizeLocale(name) ?? name).split("-");
  const isUsualScript = engine.maximizeLocale(language)?.split("-")[1] === script;
  const candidates = [name, `${language}-${script}-${region}`];
  candidates.push(...(isUsualScript ? [`${language}-${region}`, language] : [`${language}-${script}`]));
  const source = candidates.find((candidate) => locales.includes(candidate));
  if (!source) return undefined;
  const keys: Record<string, string> = {};
  for (const [, key, value] of (/-u(-.*)/.exec(tag)?.[1] ?? "").matchAll(/-([a-z\d]{2})\b((?:-[a-z\d]{3,})*)/g))
    keys[key] = value.slice(1) || "true";
  const isKnown = source === name || defaults.includes(name) || source !== language || name === "zh-CN";
  return { name: isKnown ? name : language, source, keys };
}

const chosen = new Map<unknown, Locale>();

export function chooseLocale(given: unknown = DEFAULT): Locale {
  const known = chosen.get(given);
  if (known) return known;
  for (const tag of [...getCanonicalLocales(given), DEFAULT]) {
    const locale = find(tag);
    if (locale && typeof given === "string") chosen.set(given, locale);
    if (locale) return locale;
    // Node has it, so to fall back would be a wrong answer.
    if (languages.includes(tag.split("-")[0])) throw new RangeError(`subharness has no data for the locale ${tag}`);
  }
  throw new RangeError(`subharness has no data for the locale ${DEFAULT}`);
}

export function supportedLocalesOf(given: unknown): string[] {
  return getCanonicalLocales(given).filter(find);
}

export const regionOf = ({ name }: Locale): string => engine.maximizeLocale(name)?.split("-")[2] ?? "001";

/** Applies a JSON merge patch. */
function patched(base: any, patch: any): any {
  if (typeof patch !== "object" || Array.isArray(patch)) return patch;
  const merged = typeof base === "object" ? { ...base } : {};
  for (const [key, value] of Object.entries(patch)) {
    if (value === null) delete merged[key];
    else merged[key] = patched(merged[key], value);
  }
  return merged;
}

export function part(name: string): any {
  if (!read.has(name) && partNames.includes(name)) {
    const number = partNames.indexOf(name);
    const packed = engine.partOfData(ends[number - 1] ?? 0, ends[number]);
    read.set(name, JSON.parse(Buffer.concat([...inflater("raw", {}).process(packed, FINISH)]).toString()));
  }
  return read.get(name);
}

export function dataFor(kind: string, { source }: Locale): any {
  const [language] = source.split("-");
  const name = `${kind} of ${source}`;
  if (!read.has(name)) {
    const base = part(`${kind}/${language}`);
    read.set(name, source === language ? base : patched(base, part(`${kind}/${source}`) ?? {}));
  }
  return read.get(name);
}

/** One option's value, which must be among those allowed. */
export function option<T extends string>(options: any, name: string, allowed: readonly T[]): T | undefined {
  const value = options[name];
  if (value === undefined) return undefined;
  if (!allowed.includes(`${value}` as T))
    throw new RangeError(`Value ${value} out of range for Intl options property ${name}`);
  return `${value}` as T;
}

/** What Node has and we lack. */
export function lacks(what: string): RangeError {
  return new RangeError(`${what} cannot work in subharness`);
}
