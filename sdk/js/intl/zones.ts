// Time zones, and what a locale calls them.
import { state } from "../core/state.ts";
import { type Locale, dataFor, lacks, part, regionOf } from "./locales.ts";

export interface Zone {
  id: string;
  /** In seconds east of UTC, and whether that is summer time. */
  offsetAt(time: number): [number, boolean];
}

const HALF_A_YEAR = 184 * 86_400_000;

function idOf(name: string): string | undefined {
  const spelled = engine.zoneName(name);
  const id = spelled && (spelled === "UTC" ? spelled : (part("zones").aliases[spelled] ?? spelled));
  return id === "Etc/UTC" || id === "Etc/GMT" ? "UTC" : id;
}

export function zoneOf(given: unknown): Zone {
  if (given === undefined)
    return { id: idOf(state.timeZone) ?? "Etc/Unknown", offsetAt: engine.zoneOffsets(state.timeZone) };
  const [, sign, hours, minutes = "00"] = /^([+-])([01]\d|2[0-3])(?::?([0-5]\d))?$/.exec(`${given}`) ?? [];
  if (sign)
    return {
      id: `${sign}${hours}:${minutes}`,
      offsetAt: () => [Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60), false],
    };
  const id = idOf(`${given}`);
  if (!id) throw new RangeError(`Invalid time zone specified: ${given}`);
  return { id, offsetAt: engine.zoneOffsets(`${given}`) };
}

export const zoneIds = (): string[] =>
  [...new Set<string>(Object.values(part("zones").aliases))]
    .filter((id) => id.includes("/") && !id.startsWith("Etc/"))
    .sort();

const inTree = (tree: any, id: string): any => id.split("/").reduce((branch, name) => branch?.[name], tree);

/** The group of zones, such as Central European, that a zone was in at a time. */
function metazoneAt(id: string, time: number): string | undefined {
  const moment = (text: string): number => Date.parse(`${text.replace(" ", "T")}Z`);
  for (const { usesMetazone: use } of inTree(part("zones").uses, id) ?? []) {
    if (time >= moment(use._from ?? "1970-01-01 00:00") && (!use._to || time < moment(use._to))) return use._mzone;
  }
  return undefined;
}

function asOffset(names: any, offset: number, isLong: boolean, digits: (text: string) => string): string {
  const size = Math.abs(offset);
  const two = (number: number): string => String(Math.floor(number)).padStart(2, "0");
  let pattern: string = names.hourFormat.split(";")[offset < 0 ? 1 : 0];
  if (size % 60 !== 0) pattern = pattern.replace(/H(\W*)mm/, "$&$1ss");
  else if (!isLong && size % 3600 === 0) pattern = pattern.replace(/(?<=H)[^H]*mm.*/, "");
  const hours = isLong ? two(size / 3600) : String(Math.floor(size / 3600));
  const text = pattern
    .replace(/H+/, hours)
    .replace("mm", two((size % 3600) / 60))
    .replace("ss", two(size % 60));
  return names.gmtFormat.replace("{0}", digits(text));
}

/** A generic name is the same all year. Where CLDR has none, it would be made from a place's name. */
function genericName(
  locale: Locale,
  zone: Zone,
  time: number,
  named: Record<string, string>,
  metazone?: string,
): string {
  const hasSummerTime = [-1, -0.5, 0, 0.5, 1].some((halves) => zone.offsetAt(time + halves * HALF_A_YEAR)[1]);
  const name = hasSummerTime ? named.generic : (named.standard ?? named.generic);
  const members = part("zones")
    .metazones.map((entry: any) => entry.mapZone)
    .filter((member: any) => member._other === metazone);
  const leader = members.find((member: any) => member._territory === regionOf(locale)) ?? members[0];
  const isAsItsLeader = !leader || engine.zoneOffsets(leader._type)(time)[0] === zone.offsetAt(time)[0];
  if (!name || (hasSummerTime && !isAsItsLeader)) throw lacks(`A generic name for ${zone.id} in ${locale.name}`);
  return name;
}

/** `token` is one of a pattern's: `z`, `O` or `v`, and four of them for the long form. */
export function zoneName(
  locale: Locale,
  zone: Zone,
  time: number,
  token: string,
  digits: (text: string) => string,
): string {
  const names = dataFor("zoneNames", locale);
  const isLong = token.length === 4;
  const [offset, isSummerTime] = zone.offsetAt(time);
  const id = zone.id === "UTC" ? "Etc/UTC" : zone.id;
  const metazone = metazoneAt(id, time);
  const width = isLong ? "long" : "short";
  const named = { ...names.metazone[metazone ?? ""]?.[width], ...inTree(names.zone, id)?.[width] };
  if (token[0] === "v" && zone.id !== "UTC") return genericName(locale, zone, time, named, metazone);
  const name = token[0] === "z" ? named[isSummerTime ? "daylight" : "standard"] : undefined;
  return name && name !== "∅∅∅" ? name : asOffset(names, offset, isLong, digits);
}
