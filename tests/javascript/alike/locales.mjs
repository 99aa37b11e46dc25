// Dates, numbers and sorting in many locales. Node's own data may be of another release of CLDR, so
// the options are those whose patterns are old.
const LOCALES =
  "en-US en-GB en-IN zh-CN es-ES es-MX hi-IN ar-EG fr-FR bn pt-BR ru ja-JP de-DE de-CH id tr it nl pl sv-SE vi uk".split(
    " ",
  );
const DATES = [
  {},
  { weekday: "long", year: "numeric", month: "long", day: "numeric" },
  { month: "short", day: "2-digit" },
  { month: "long" },
  { hour: "2-digit", minute: "2-digit", timeZoneName: "short" },
  { hour: "numeric", minute: "numeric", second: "numeric", hourCycle: "h23", fractionalSecondDigits: 2 },
  { dateStyle: "full", timeStyle: "full" },
  { dateStyle: "short", timeStyle: "short" },
];
const NUMBERS = [
  {},
  { style: "currency", currency: "EUR" },
  { style: "percent", maximumFractionDigits: 1 },
  { notation: "compact" },
];
const WORDS = ["z", "Ä", "a", "ö", "B", "I", "ı", "10", "9", "ñ", "o", "中", "啊", "é", "e"];

for (const locale of LOCALES) {
  for (const timeZone of ["America/New_York", "Asia/Kolkata"]) {
    const moment = new Date("2024-07-21T22:07:09.123Z");
    console.log(
      locale,
      DATES.map((options) => new Intl.DateTimeFormat(locale, { ...options, timeZone }).format(moment)).join(" | "),
    );
  }
  console.log(NUMBERS.map((options) => (-1234567.891).toLocaleString(locale, options)).join(" | "));
  console.log(
    WORDS.toSorted(new Intl.Collator(locale, { numeric: true }).compare).join(""),
    "a".localeCompare("Á", locale, { sensitivity: "base" }),
  );
  console.log(
    new Intl.RelativeTimeFormat(locale).format(-3, "day"),
    new Intl.PluralRules(locale).select(2),
    new Intl.ListFormat(locale).format(["a", "b"]),
  );
}
console.log(new Date(0).toLocaleString(), new Date(0).toLocaleDateString("en-GB", { timeZone: "America/Los_Angeles" }));
console.log(new Intl.DateTimeFormat("de", { timeZone: "UTC", month: "long", day: "numeric" }).formatToParts(0));
console.log([...new Intl.Segmenter().segment("a👩‍👩‍👧é")].length, new Intl.Locale("zh-TW").maximize().baseName);
