// The layout of `console.table`.
import { inspect, stripVTControlCharacters } from "./inspect.ts";

const WIDE =
  /[\u1100-\u115f\u2e80-\u303e\u3041-\ua4cf\uac00-\ud7a3\uf900-\ufaff\ufe30-\ufe6f\uff01-\uff60\uffe0-\uffe6\u{20000}-\u{3fffd}\p{Emoji_Presentation}]/u;
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Me}\p{Mn}]/u;

function widthOf(text: string): number {
  let width = 0;
  for (const character of stripVTControlCharacters(text).normalize()) {
    if (!INVISIBLE.test(character)) width += WIDE.test(character) ? 2 : 1;
  }
  return width;
}

function cellOf(value: unknown): string {
  const isLarge = typeof value === "object" && value !== null && !Array.isArray(value) && Object.keys(value).length > 2;
  return inspect(value, { depth: isLarge ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

function draw(columns: string[][]): string {
  const widths = columns.map((cells) => cells.reduce((widest, cell) => Math.max(widest, widthOf(cell)), 0));
  const rule = (left: string, middle: string, right: string): string =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const rows = columns[0].map((_, row) => {
    const cells = columns.map((column, at) => column[row] + " ".repeat(widths[at] - widthOf(column[row])));
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌", "┬", "┐"), rows[0], rule("├", "┼", "┤"), ...rows.slice(1), rule("└", "┴", "┘")].join("\n");
}

export function tableOf(data: object, wanted?: string[]): string {
  if (data instanceof Map || data instanceof Set) {
    const columns = [["(iteration index)", ...Array.from(data.keys(), (_, row) => cellOf(row))]];
    if (data instanceof Map) columns.push(["Key", ...Array.from(data.keys(), cellOf)]);
    return draw([...columns, ["Values", ...Array.from(data.values(), cellOf)]]);
  }
  const rows = Object.values(data);
  const isPlain = (row: unknown): boolean => Object(row) !== row;
  const names = Object.keys(
    Object.fromEntries(
      (wanted ?? rows.flatMap((row) => (isPlain(row) ? [] : Object.keys(row)))).map((name) => [name, 0]),
    ),
  );
  const columns = [["(index)", ...Object.keys(data)]];
  for (const name of names) {
    columns.push([name, ...rows.map((row) => (!isPlain(row) && Object.hasOwn(row, name) ? cellOf(row[name]) : ""))]);
  }
  if (!wanted && rows.some(isPlain)) columns.push(["Values", ...rows.map((row) => (isPlain(row) ? cellOf(row) : ""))]);
  return draw(columns);
}
