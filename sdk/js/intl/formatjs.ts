// The constructors that FormatJS has. Each is given a locale's data when it first needs it.
import { DisplayNames } from "@formatjs/intl-displaynames";
import ListFormat from "@formatjs/intl-listformat";
import { NumberFormat } from "@formatjs/intl-numberformat";
import { PluralRules } from "@formatjs/intl-pluralrules";
import RelativeTimeFormat from "@formatjs/intl-relativetimeformat";
import { define } from "../core/define.ts";
import { type Locale, chooseLocale, dataFor, supportedLocalesOf } from "./locales.ts";

const CONSTRUCTORS: Record<string, any> = { DisplayNames, ListFormat, NumberFormat, PluralRules, RelativeTimeFormat };
const added = new Set<string>();

function addData(kind: string, locale: Locale): void {
  if (added.has(`${kind} ${locale.name}`)) return;
  added.add(`${kind} ${locale.name}`);
  let data = dataFor(kind, locale);
  // The rules are a function, which was kept as its text.
  if (kind === "PluralRules") data = { ...data, fn: (0, eval)(`(${data.fn})`) };
  CONSTRUCTORS[kind].__addLocaleData({ data, locale: locale.name });
}

function withData(kind: string): object {
  const Original = CONSTRUCTORS[kind];
  function Constructor(locales?: unknown, options?: object): object {
    const locale = chooseLocale(locales);
    addData(kind, locale);
    const tag = locale.keys.nu ? `${locale.name}-u-nu-${locale.keys.nu}` : locale.name;
    return new Original(tag, { ...options, localeMatcher: "lookup" });
  }
  Constructor.prototype = Original.prototype;
  define(Original.prototype, { constructor: Constructor });
  define(Constructor, { name: kind, supportedLocalesOf });
  return Constructor;
}

export const fromFormatJs = Object.fromEntries(Object.keys(CONSTRUCTORS).map((kind) => [kind, withData(kind)]));
