// Choosing a date pattern for the fields that were asked for, by the matching of Unicode's UTS #35.
// A skeleton names fields and their widths, as `yMMMd` does. A pattern also has their order and text.

/** Each field's letters, in the standard's order. */
const FIELDS = {
  era: "G",
  year: "yYu",
  month: "ML",
  weekday: "Eec",
  day: "d",
  dayPeriod: "abB",
  hour: "hKHk",
  minute: "m",
  second: "s",
  fractionalSecond: "S",
  timeZoneName: "zOv",
};
export type Field = keyof typeof FIELDS;
type Skeleton = Partial<Record<Field, string>>;

const NAMES = Object.keys(FIELDS) as Field[];
const DATE_FIELDS = NAMES.slice(0, NAMES.indexOf("dayPeriod"));
const TIME_FIELDS = NAMES.slice(NAMES.indexOf("dayPeriod"));
/** The pattern that adds a field which no format has, and the field's name among CLDR's. */
const APPENDED: Partial<Record<Field, [string, string]>> = {
  era: ["Era", "era"],
  year: ["Year", "year"],
  month: ["Month", "month"],
  weekday: ["Day-Of-Week", "weekday"],
  day: ["Day", "day"],
  hour: ["Hour", "hour"],
  minute: ["Minute", "minute"],
  second: ["Second", "second"],
  timeZoneName: ["Timezone", "zone"],
};
const MISSING = 0x1000;
const EXTRA = 0x10000;
/** How far each letter is from the first of its field. */
const VARIANTS: Record<string, number> = { L: 1, c: 2, e: 1, b: 1, B: 3, K: 1, H: 10, k: 11, O: 1, v: 2, Y: 1, u: 2 };

export const TOKEN = /'(?:[^']|'')*'|([A-Za-z])\1*|[^'A-Za-z]+/g;

export const fieldOf = (token: string): Field | undefined => NAMES.find((name) => FIELDS[name].includes(token[0]));

interface Format {
  skeleton: Skeleton;
  pattern: string;
  /** Whether the locale gave the skeleton, and so chose any width in the pattern that differs from it. */
  isSpecified: boolean;
}

function skeletonOf(text: string): Skeleton {
  const skeleton: Skeleton = {};
  for (const token of text.match(TOKEN) ?? []) {
    const field = fieldOf(token);
    if (field) skeleton[field] = token;
  }
  if (skeleton.minute && skeleton.fractionalSecond) skeleton.second ??= "s";
  if (/[hK]/.test(skeleton.hour ?? "")) skeleton.dayPeriod ??= "a";
  else if (skeleton.hour) delete skeleton.dayPeriod;
  return skeleton;
}

const isNumeric = (token: string): boolean => /[yYudhKHkmsS]/.test(token) || (/[MLec]/.test(token) && token.length < 3);

/** Places a token on a line, so that the distance between two says how unlike they look. */
function rankOf(token: string): number {
  const variant = (VARIANTS[token[0]] ?? 0) * 0x10;
  if (isNumeric(token)) return 0x100 + variant + token.length;
  return -({ 4: 0x104, 5: 0x101, 6: 0x102 }[token.length] ?? 0x103) - variant;
}

const keyOf = (skeleton: Skeleton, form: (token: string) => string): string =>
  NAMES.map((name) => form(skeleton[name] ?? "")).join("");
const baseForm = (token: string): string =>
  token && (isNumeric(token) || token.length < 3 || (/[EGaBzv]/.test(token) && token.length < 4)) ? token[0] : token;

function formatsOf(data: any): Format[] {
  const formats = new Map<string, Format>();
  const bases = new Set<string>();
  const styles = ["full", "long", "medium", "short"].flatMap((style) => [
    data.dateFormats[style],
    data.timeFormats[style],
  ]);
  for (const pattern of [..."GyMEdaHmsSv", ...styles.map((style) => style._value ?? style)]) {
    const skeleton = skeletonOf(pattern);
    if (bases.has(keyOf(skeleton, baseForm))) continue;
    bases.add(keyOf(skeleton, baseForm));
    formats.set(keyOf(skeleton, String), { skeleton, pattern, isSpecified: false });
  }
  const available = data.dateTimeFormats.availableFormats;
  for (const name of Object.keys(available).sort()) {
    const skeleton = skeletonOf(name);
    if (!/[-QwW]/.test(name))
      formats.set(keyOf(skeleton, String), { skeleton, pattern: available[name], isSpecified: true });
  }
  // Of two that are as good, ICU takes the first in this order.
  const firstLetter = ({ skeleton }: Format): number => keyOf(skeleton, String).charCodeAt(0);
  return [...formats.values()].sort((a, b) => firstLetter(a) - firstLetter(b));
}

function nearest(formats: Format[], wanted: Skeleton, fields: Field[]): Format {
  let best = formats[0];
  let least = Infinity;
  let bestLacks = -1;
  for (const format of formats) {
    let distance = 0;
    let lacks = 0;
    for (const [place, name] of NAMES.entries()) {
      const asked = fields.includes(name) ? wanted[name] : undefined;
      const offered = format.skeleton[name];
      if (asked && offered) distance += Math.abs(rankOf(asked) - rankOf(offered));
      else if (asked || offered) distance += asked ? MISSING : EXTRA;
      if (asked && !offered) lacks |= 1 << place;
    }
    // Of two that are as near, the one that lacks the smaller fields is better.
    if (distance > least || (distance === least && lacks <= bestLacks)) continue;
    best = format;
    least = distance;
    bestLacks = lacks;
  }
  return best;
}

/** Gives each field of a format the width that was asked for, unless the locale insists on its own. */
function adjusted({ pattern, skeleton, isSpecified }: Format, wanted: Skeleton): string {
  return pattern.replace(TOKEN, (token) => {
    const field = fieldOf(token);
    const asked = field && wanted[field];
    if (!field || !asked) return token;
    let width = asked[0] === "E" ? Math.max(asked.length, 3) : asked.length;
    const specified = skeleton[field] ?? "";
    if (field === "minute" || field === "second") width = token.length;
    else if (isSpecified && (specified.length === width || isNumeric(token) !== isNumeric(specified)))
      width = token.length;
    const keepsItsLetter = ["hour", "month", "weekday", "year"].includes(field);
    return (keepsItsLetter ? token[0] : asked[0]).repeat(width);
  });
}

const fill = (pattern: string, values: string[]): string => pattern.replace(/\{(\d)\}/g, (_, number) => values[number]);

/** A pattern for these fields, with any that its best format lacks added on. */
function patternFor(data: any, formats: Format[], wanted: Skeleton, fields: Field[]): string {
  let missing = fields.filter((name) => wanted[name]);
  let pattern = "";
  while (missing.length > 0) {
    if (pattern && wanted.second && missing.includes("fractionalSecond") && !missing.includes("second")) {
      pattern = pattern.replace(TOKEN, (token) =>
        token[0] === "s" ? token + data.decimal + wanted.fractionalSecond : token,
      );
      missing = missing.filter((name) => name !== "fractionalSecond");
      continue;
    }
    const format = nearest(formats, wanted, missing);
    const last = missing.findLast((name) => format.skeleton[name]) ?? missing[0];
    const [item, name] = APPENDED[last] ?? ["Second", "dayperiod"];
    const added = adjusted(format, wanted);
    pattern = pattern
      ? fill(data.dateTimeFormats.appendItems[item], [pattern, added, `'${data.fieldNames[name]}'`])
      : added;
    missing = missing.filter((field) => !format.skeleton[field] && field !== last);
  }
  return pattern;
}

export function joined(data: any, style: string, date: string, time: string): string {
  return date && time ? fill(data["dateTimeFormats-atTime"].standard[style], [time, date]) : date || time;
}

const formatsByData = new WeakMap<object, Format[]>();

export function bestPattern(data: any, skeleton: string): string {
  const formats = formatsByData.get(data) ?? formatsOf(data);
  formatsByData.set(data, formats);
  const wanted = skeletonOf(skeleton);
  const whole = nearest(formats, wanted, NAMES);
  if (NAMES.every((name) => !wanted[name] === !whole.skeleton[name])) return adjusted(whole, wanted);
  let style = wanted.month?.length === 3 ? "medium" : "short";
  if (wanted.month?.length === 4) style = wanted.weekday ? "full" : "long";
  return joined(
    data,
    style,
    patternFor(data, formats, wanted, DATE_FIELDS),
    patternFor(data, formats, wanted, TIME_FIELDS),
  );
}
