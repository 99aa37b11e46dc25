// Intl.DateTimeFormat, for the Gregorian calendar, on CLDR's data. FormatJS has one too, whose
// patterns differ from Node's in one case of seven.
import { type Chosen, type Purpose, TOKENS, checkCalendar, choosePattern } from "./date-options.ts";
import { type Locale, chooseLocale, dataFor, lacks, part, supportedLocalesOf } from "./locales.ts";
import { type Field, TOKEN, fieldOf } from "./patterns.ts";
import { type Zone, zoneName, zoneOf } from "./zones.ts";

const DAYS = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

const widthOf = (token: string): string => ({ 4: "wide", 5: "narrow", 6: "short" })[token.length] ?? "abbreviated";

/** Such as "in the afternoon". */
function flexiblePeriod(
  locale: Locale,
  names: Record<string, string>,
  local: Date,
  pattern: string,
): string | undefined {
  const { dayPeriods } = part("calendars");
  const rules: Record<string, Record<string, string>> = dayPeriods[locale.source] ??
  dayPeriods[locale.source.split("-")[0]] ??
  {};
  const shows = (letter: string, value: number): number => (pattern.includes(letter) ? value : 0);
  const isNoon =
    local.getUTCHours() === 12 && shows("m", local.getUTCMinutes()) + shows("s", local.getUTCSeconds()) === 0;
  if (isNoon && rules.noon && names.noon) return names.noon;
  const now = `${String(local.getUTCHours()).padStart(2, "0")}:00`;
  const holds = ({ _from: from, _before: before }: Record<string, string>): boolean =>
    from < before ? from <= now && now < before : from <= now || now < before;
  return names[Object.keys(rules).find((period) => holds(rules[period])) ?? ""];
}

export class DateTimeFormat {
  static supportedLocalesOf = supportedLocalesOf;
  #locale: Locale;
  #data: any;
  #zone: Zone;
  #chosen: Chosen;
  #tokens: [string, Field | undefined][];
  #numberingSystem: string;
  #digits: string[];

  constructor(locales?: unknown, options: any = {}, purpose: Purpose = { needs: "any", shows: "date" }) {
    this.#locale = chooseLocale(locales);
    this.#data = dataFor("dates", this.#locale);
    checkCalendar(this.#locale, options);
    this.#numberingSystem = options.numberingSystem ?? this.#locale.keys.nu ?? this.#data.numberingSystem;
    this.#digits = [...(part("calendars").numberingSystems[this.#numberingSystem]?._digits ?? "")];
    if (this.#digits.length === 0) throw lacks(`The numbering system ${this.#numberingSystem}`);
    this.#zone = zoneOf(options.timeZone);
    this.#chosen = choosePattern(this.#locale, this.#data, options, purpose);
    this.#tokens = (this.#chosen.pattern.match(TOKEN) ?? []).map((token) => [token, fieldOf(token)]);
  }

  #inDigits = (text: string): string =>
    this.#numberingSystem === "latn" ? text : text.replace(/\d/g, (digit) => this.#digits[Number(digit)]);

  /** `local` is the time on the zone's clocks, as if that were UTC. */
  #textOf(token: string, time: number, local: Date): string {
    const data = this.#data;
    const number = (value: number): string => this.#inDigits(String(value).padStart(token.length, "0"));
    const context = /[Lc]/.test(token) ? "stand-alone" : "format";
    const year = local.getUTCFullYear();
    const hour = local.getUTCHours();
    switch (token[0]) {
      case "G":
        return data.eras[{ 4: "eraNames", 5: "eraNarrow" }[token.length] ?? "eraAbbr"][year > 0 ? 1 : 0];
      case "y":
      case "Y":
      case "u":
        return number((year > 0 ? year : 1 - year) % (token.length === 2 ? 100 : Infinity));
      case "M":
      case "L":
        return token.length < 3
          ? number(local.getUTCMonth() + 1)
          : data.months[context][widthOf(token)][local.getUTCMonth() + 1];
      case "d":
        return number(local.getUTCDate());
      case "E":
      case "e":
      case "c":
        return data.days[context][widthOf(token)][DAYS[local.getUTCDay()]];
      case "a":
      case "b":
      case "B": {
        const names = data.dayPeriods.format[widthOf(token)];
        const flexible =
          token[0] === "B" ? flexiblePeriod(this.#locale, names, local, this.#chosen.pattern) : undefined;
        return flexible ?? names[hour < 12 ? "am" : "pm"];
      }
      case "h":
        return number(hour % 12 || 12);
      case "K":
        return number(hour % 12);
      case "H":
        return number(hour);
      case "k":
        return number(hour || 24);
      case "m":
        return number(local.getUTCMinutes());
      case "s":
        return number(local.getUTCSeconds());
      case "S":
        return number(Math.floor(local.getUTCMilliseconds() / 10 ** (3 - token.length)));
      default:
        return zoneName(this.#locale, this.#zone, time, token, this.#inDigits);
    }
  }

  formatToParts(date: unknown = Date.now()): Intl.DateTimeFormatPart[] {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const local = new Date(time + this.#zone.offsetAt(time)[0] * 1000);
    const parts: Intl.DateTimeFormatPart[] = [];
    for (const [token, field] of this.#tokens) {
      const last = parts.at(-1);
      const literal = token === "''" ? "'" : token.replace(/^'|'$/g, "").replaceAll("''", "'");
      if (field) parts.push({ type: field, value: this.#textOf(token, time, local) });
      else if (last?.type === "literal") last.value += literal;
      else parts.push({ type: "literal", value: literal });
    }
    return parts;
  }

  /** As in V8, the text has a plain space where its parts have a narrow one. */
  get format(): (date?: unknown) => string {
    return (date) =>
      this.formatToParts(date)
        .map(({ value }) => value)
        .join("")
        .replaceAll("\u202f", " ");
  }

  formatRange(): never {
    throw lacks("Intl.DateTimeFormat's formatRange");
  }

  formatRangeToParts(): never {
    return this.formatRange();
  }

  resolvedOptions(): object {
    const { hourCycle, dateStyle, timeStyle } = this.#chosen;
    const resolved: Record<string, unknown> = {
      locale: this.#locale.name,
      calendar: "gregory",
      numberingSystem: this.#numberingSystem,
      timeZone: this.#zone.id,
    };
    if (hourCycle) Object.assign(resolved, { hourCycle, hour12: hourCycle < "h23" });
    if (dateStyle || timeStyle)
      return { ...resolved, ...(dateStyle && { dateStyle }), ...(timeStyle && { timeStyle }) };
    const plain = this.#tokens.map(([token]) =>
      token
        .replace(/[hHkK]/g, "j")
        .replaceAll("L", "M")
        .replace(/^[Ec]{1,3}$/, "E")
        .replaceAll("c", "E")
        .replace(/^G{1,2}$/, "GGG"),
    );
    for (const [name, tokens] of Object.entries(TOKENS)) {
      const value = Object.keys(tokens).find((one) => plain.includes(tokens[one]));
      if (value) resolved[name] = Number(value) || value;
    }
    return resolved;
  }
}
