// From the options of Intl.DateTimeFormat to a pattern.
import { type Locale, lacks, option, part, regionOf } from "./locales.ts";
import { TOKEN, bestPattern, joined } from "./patterns.ts";

const TEXT = ["narrow", "long", "short"];
const STYLES = ["full", "long", "medium", "short"];
const HOUR_LETTERS: Record<string, string> = { h11: "K", h12: "h", h23: "H", h24: "k" };

const texts = (letter: string): Record<string, string> =>
  Object.fromEntries(TEXT.map((width, at) => [width, letter.repeat(5 - at)]));
const numbers = (letter: string): Record<string, string> => ({ "2-digit": letter.repeat(2), numeric: letter });

/** For each option, the token that each of its values stands for. `j` is the locale's own hour. */
export const TOKENS: Record<string, Record<string, string>> = {
  weekday: { ...texts("E"), short: "E" },
  era: texts("G"),
  year: numbers("y"),
  month: { ...texts("M"), ...numbers("M") },
  day: numbers("d"),
  dayPeriod: { ...texts("B"), short: "B" },
  hour: numbers("j"),
  minute: numbers("m"),
  second: numbers("s"),
  fractionalSecondDigits: { 3: "SSS", 2: "SS", 1: "S" },
  timeZoneName: {
    long: "zzzz",
    short: "z",
    longOffset: "OOOO",
    shortOffset: "O",
    longGeneric: "vvvv",
    shortGeneric: "v",
  },
};
const DATE_OPTIONS = ["weekday", "year", "month", "day"];
const TIME_OPTIONS = ["dayPeriod", "hour", "minute", "second", "fractionalSecondDigits"];

/** Which fields a caller needs at least one of, and which it shows when it is given none. */
export type Purpose = { needs: "date" | "time" | "any"; shows: "date" | "time" | "all" };

export interface Chosen {
  pattern: string;
  hourCycle?: string;
  dateStyle?: string;
  timeStyle?: string;
}

function usualHourLetter(locale: Locale): string {
  const { hours } = part("calendars");
  const region = regionOf(locale);
  return (hours[`${locale.source.split("-")[0]}-${region}`] ?? hours[region] ?? hours["001"])._preferred;
}

function askedHourLetter(locale: Locale, options: any): string | undefined {
  const cycle = option(options, "hourCycle", Object.keys(HOUR_LETTERS)) ?? locale.keys.hc;
  if (options.hour12 === undefined) return HOUR_LETTERS[cycle];
  if (!options.hour12) return "H";
  return regionOf(locale) === "JP" ? "K" : "h";
}

export function checkCalendar(locale: Locale, options: any): void {
  const usual = part("calendars").preferred[regionOf(locale)]?.[0] ?? "gregorian";
  const calendar = options.calendar ?? locale.keys.ca ?? (usual === "gregorian" ? "gregory" : usual);
  if (calendar !== "gregory") throw lacks(`The calendar ${calendar}`);
}

function skeletonFor(options: any, { needs, shows }: Purpose): string {
  const needed = [...(needs === "time" ? [] : DATE_OPTIONS), ...(needs === "date" ? [] : TIME_OPTIONS)];
  const defaults = [
    ...(shows === "time" ? [] : ["year", "month", "day"]),
    ...(shows === "date" ? [] : ["hour", "minute", "second"]),
  ];
  const hasNone = needed.every((name) => options[name] === undefined);
  let skeleton = "";
  for (const [name, tokens] of Object.entries(TOKENS)) {
    const value =
      option(options, name, Object.keys(tokens)) ?? (hasNone && defaults.includes(name) ? "numeric" : undefined);
    if (value) skeleton += tokens[value];
  }
  return skeleton;
}

const hourLetterIn = (pattern: string): string | undefined =>
  pattern.match(TOKEN)?.find((token) => /^[hHkK]/.test(token))?.[0];
const isTwelveHour = (letter: string): boolean => letter === "h" || letter === "K";

function styledPattern(
  data: any,
  dateStyle: string | undefined,
  timeStyle: string | undefined,
  letter: string,
): string {
  const text = (format: any): string => format?._value ?? format ?? "";
  const pattern = joined(
    data,
    dateStyle ?? "",
    text(data.dateFormats[dateStyle ?? ""]),
    text(data.timeFormats[timeStyle ?? ""]),
  );
  const own = hourLetterIn(pattern);
  if (!own || own === letter) return pattern;
  const fields = (pattern.match(TOKEN) ?? []).filter((token) => /^[A-Za-z]/.test(token) && !/^[abB]/.test(token));
  return bestPattern(data, fields.join("").replace(/[hHkK]/g, isTwelveHour(letter) ? "h" : "H"));
}

export function choosePattern(locale: Locale, data: any, options: any, purpose: Purpose): Chosen {
  const dateStyle = option(options, "dateStyle", STYLES);
  const timeStyle = option(options, "timeStyle", STYLES);
  const letter = askedHourLetter(locale, options) ?? usualHourLetter(locale);
  let pattern;
  if (dateStyle || timeStyle) {
    const other = Object.keys(TOKENS).find((name) => options[name] !== undefined);
    if (other) throw new TypeError(`Can't set option ${other} when ${dateStyle ? "dateStyle" : "timeStyle"} is used`);
    if (purpose.needs === "date" && timeStyle) throw new TypeError("Invalid option : timeStyle");
    if (purpose.needs === "time" && dateStyle) throw new TypeError("Invalid option : dateStyle");
    pattern = styledPattern(data, dateStyle, timeStyle, letter);
  } else {
    pattern = bestPattern(data, skeletonFor(options, purpose).replaceAll("j", isTwelveHour(letter) ? "h" : "H"));
  }
  pattern = pattern.replace(TOKEN, (token) => (/^[hHkK]/.test(token) ? letter.repeat(token.length) : token));
  const hourCycle = hourLetterIn(pattern) && Object.keys(HOUR_LETTERS).find((cycle) => HOUR_LETTERS[cycle] === letter);
  return { pattern, hourCycle, dateStyle, timeStyle };
}
