// `Intl`, and the methods of built-ins that depend on a locale.
import { Locale } from "@formatjs/intl-locale";
import { define, tag } from "../core/define.ts";
import { state } from "../core/state.ts";
import { Collator, Segmenter } from "./collator.ts";
import type { Purpose } from "./date-options.ts";
import { DateTimeFormat } from "./dates.ts";
import { fromFormatJs } from "./formatjs.ts";
import { chooseLocale, getCanonicalLocales, lacks, supportedLocalesOf } from "./locales.ts";
import { zoneIds, zoneName, zoneOf } from "./zones.ts";

const MOST_KEPT = 100;

/** The standard lets these be called without `new`. */
function callable(name: string, Class: new (locales: any, options: any) => object): object {
  function Constructor(locales?: unknown, options?: unknown): object {
    return Reflect.construct(Class, [locales, options], new.target ?? Class);
  }
  Constructor.prototype = Class.prototype;
  define(Class.prototype, { constructor: Constructor });
  define(Constructor, { name, supportedLocalesOf });
  return Constructor;
}

const intl = Object.defineProperty({}, Symbol.toStringTag, { value: "Intl" });
tag({ "Intl.Collator": Collator, "Intl.DateTimeFormat": DateTimeFormat, "Intl.Segmenter": Segmenter });
define(intl, {
  ...fromFormatJs,
  Collator: callable("Collator", Collator),
  DateTimeFormat: callable("DateTimeFormat", DateTimeFormat),
  Locale,
  Segmenter,
  getCanonicalLocales,
  supportedValuesOf(key: string): string[] {
    if (key !== "timeZone") throw lacks(`Intl.supportedValuesOf("${key}")`);
    return zoneIds();
  },
});
define(globalThis, { Intl: intl });

const compareByDefault = engine.newComparer({ locale: "en-US", sensitivity: "variant" });
const kept = new Map<string, any>();

/** Making a formatter costs far more than using it, and scripts call these methods in loops. */
function reused<T>(kind: string, locales: unknown, options: unknown, make: () => T): T {
  const key =
    locales === undefined && options === undefined
      ? kind
      : `${kind} ${locales} ${JSON.stringify(options && { __proto__: null, ...options })}`;
  if (!kept.has(key)) {
    if (kept.size >= MOST_KEPT) kept.clear();
    kept.set(key, make());
  }
  return kept.get(key);
}

function dateMethod(purpose: Purpose): (this: Date, locales?: unknown, options?: object) => string {
  return function (locales, options) {
    const time = Date.prototype.getTime.call(this);
    if (Number.isNaN(time)) return "Invalid Date";
    return reused(
      `${purpose.shows} ${state.timeZone}`,
      locales,
      options,
      () => new DateTimeFormat(locales, options, purpose),
    ).format(time);
  };
}

function numberToLocaleString(this: number, locales?: string, options?: object): string {
  return reused("number", locales, options, () => new Intl.NumberFormat(locales, options)).format(this.valueOf());
}

function listToLocaleString(this: ArrayLike<any>, locales?: unknown, options?: object): string {
  return Array.from(this, (item) => item?.toLocaleString(locales, options) ?? "").join(",");
}

/** V8 ends a date's text with the zone's name. */
function withZoneName(plain: (this: Date) => string): (this: Date) => string {
  return function () {
    const text = plain.call(this);
    return Number.isNaN(this.getTime())
      ? text
      : `${text} (${zoneName(chooseLocale(), zoneOf(undefined), this.getTime(), "zzzz", String)})`;
  };
}

/** Of the languages that change case in their own way, only Turkish's is known here. */
function isTurkish(locales: unknown, text: string): boolean {
  const language = getCanonicalLocales(locales)[0]?.split("-")[0];
  if ((language === "el" || language === "lt") && /[^\0-\x7f]/.test(text)) throw lacks(`Changing case for ${language}`);
  return language === "tr" || language === "az";
}

define(Date.prototype, {
  toLocaleString: dateMethod({ needs: "any", shows: "all" }),
  toLocaleDateString: dateMethod({ needs: "date", shows: "date" }),
  toLocaleTimeString: dateMethod({ needs: "time", shows: "time" }),
  toString: withZoneName(Date.prototype.toString),
  toTimeString: withZoneName(Date.prototype.toTimeString),
});
define(Number.prototype, { toLocaleString: numberToLocaleString });
define(BigInt.prototype, { toLocaleString: numberToLocaleString });
define(Array.prototype, { toLocaleString: listToLocaleString });
define(Object.getPrototypeOf(Uint8Array.prototype), { toLocaleString: listToLocaleString });
define(String.prototype, {
  localeCompare(this: string, other: unknown, locales?: unknown, options?: object): number {
    if (locales === undefined && options === undefined) return compareByDefault(`${this}`, `${other}`);
    return reused("collator", locales, options, () => new Collator(locales, options)).compare(this, other);
  },
  toLocaleUpperCase(this: string, locales?: unknown): string {
    return (isTurkish(locales, this) ? this.replaceAll("i", "İ") : this).toUpperCase();
  },
  toLocaleLowerCase(this: string, locales?: unknown): string {
    return (isTurkish(locales, this) ? this.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı") : this).toLowerCase();
  },
});
