// Gathers what Intl needs from CLDR and FormatJS. Each part is deflated, and read when first used.
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { runInNewContext } from "node:vm";
import { deflateRawSync } from "node:zlib";

/** Each comes with all of its regions and scripts. */
const LANGUAGES = (
  "ar bg bn ca cs da de el en es fi fil fr he hi hr hu id it ja ko lt mr ms nb nl no pl pt ro ru sk sv " +
  "sw ta te th tr uk ur vi zh"
).split(" ");
const MODULES = new URL("../node_modules/", import.meta.url);

/** @type {(path: string) => any} */
const readJson = (path) => JSON.parse(readFileSync(new URL(path, MODULES), "utf8"));
/** @type {(name: string) => any} */
const supplemental = (name) => readJson(`cldr-core/supplemental/${name}.json`).supplemental;
/** @type {(data: unknown) => Buffer} */
const packed = (data) => deflateRawSync(JSON.stringify(data));

/**
 * A FormatJS file is a script that hands its data to the constructor.
 * @type {(name: string, locale: string) => any}
 */
function formatJsData(name, locale) {
  const file = new URL(`@formatjs/intl-${name.toLowerCase()}/locale-data/${locale}.js`, MODULES);
  if (!existsSync(file)) return undefined;
  let data = {};
  const receiver = { __addLocaleData: (/** @type {{data: object}} */ given) => (data = given.data) };
  runInNewContext(readFileSync(file, "utf8"), { Intl: { [name]: receiver } });
  return JSON.parse(JSON.stringify(data, (_, value) => (typeof value === "function" ? String(value) : value)));
}

/** @type {(locale: string) => object} */
function dates(locale) {
  /** @type {(file: string) => any} */
  const read = (file) => readJson(`cldr-dates-full/main/${locale}/${file}.json`).main[locale].dates;
  const calendar = read("ca-gregorian").calendars.gregorian;
  delete calendar.quarters;
  delete calendar.dateTimeFormats.intervalFormats;
  const fieldNames = Object.entries(read("dateFields").fields).map(([name, field]) => [name, field.displayName]);
  const numbers = readJson(`cldr-numbers-full/main/${locale}/numbers.json`).main[locale].numbers;
  const numberingSystem = numbers.defaultNumberingSystem;
  const { decimal } = numbers[`symbols-numberSystem-${numberingSystem}`];
  return { ...calendar, fieldNames: Object.fromEntries(fieldNames), numberingSystem, decimal };
}

/** @type {Record<string, (locale: string) => any>} */
const KINDS = {
  dates,
  zoneNames: (locale) => readJson(`cldr-dates-full/main/${locale}/timeZoneNames.json`).main[locale].dates.timeZoneNames,
};
for (const name of ["NumberFormat", "PluralRules", "ListFormat", "RelativeTimeFormat", "DisplayNames"]) {
  KINDS[name] = (locale) => formatJsData(name, locale);
}

/** @type {(value: unknown) => boolean} */
const isRecord = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/**
 * What turns `base` into `wanted`, as a JSON merge patch.
 * @type {(base: any, wanted: any) => any}
 */
function difference(base, wanted) {
  if (!isRecord(base) || !isRecord(wanted)) return wanted ?? null;
  /** @type {Record<string, unknown>} */
  const patch = {};
  for (const key of Object.keys({ ...base, ...wanted })) {
    if (!isDeepStrictEqual(base[key], wanted[key])) patch[key] = difference(base[key], wanted[key]);
  }
  return patch;
}

/** Each zone's other names, to the one that CLDR knows it by. */
function zoneAliases() {
  /** @type {Record<string, string>} */
  const aliases = {};
  for (const zone of Object.values(readJson("cldr-bcp47/bcp47/timezone.json").keyword.u.tz)) {
    const names = zone._alias?.split(" ") ?? [];
    for (const name of names) aliases[name] = names[0];
  }
  return aliases;
}

export function localeData() {
  /** @type {(locale: string) => boolean} */
  const isWanted = (locale) => LANGUAGES.includes(locale.split("-")[0]);
  const locales = readdirSync(new URL("cldr-dates-full/main", MODULES)).filter(isWanted).sort();
  /** @type {Record<string, Buffer>} */
  const parts = {};
  for (const [kind, read] of Object.entries(KINDS)) {
    let base;
    for (const locale of locales) {
      const data = read(locale);
      if (!locale.includes("-")) base = data;
      // A region keeps only how it differs from its language.
      if (data) parts[`${kind}/${locale}`] = packed(data === base ? data : difference(base, data));
    }
  }
  const { metazoneInfo, metazones } = supplemental("metaZones").metaZones;
  parts.zones = packed({ aliases: zoneAliases(), uses: metazoneInfo.timezone, metazones });
  parts.calendars = packed({
    hours: supplemental("timeData").timeData,
    dayPeriods: supplemental("dayPeriods").dayPeriodRuleSet,
    preferred: supplemental("calendarPreferenceData").calendarPreferenceData,
    numberingSystems: supplemental("numberingSystems").numberingSystems,
  });
  const everyLocale = readJson("cldr-core/availableLocales.json").availableLocales.full;
  const languages = everyLocale.filter((/** @type {string} */ locale) => !locale.includes("-"));
  const defaults = readJson("cldr-core/defaultContent.json").defaultContent.filter(isWanted);
  // Each part is known by its name, and by where it ends in the data.
  let end = 0;
  const ends = Object.values(parts).map((part) => (end += part.length));
  return {
    locales,
    defaults,
    languages,
    names: Object.keys(parts).join(" "),
    ends,
    data: Buffer.concat(Object.values(parts)),
  };
}
