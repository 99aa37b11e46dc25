// Roll the on-call shifts up into hours per team and ISO week.
const fs = require("node:fs");
const _ = require("lodash");
const Papa = require("papaparse");
const { differenceInMinutes, format, isWeekend, parse } = require("date-fns");

const toDate = (text) => parse(text, "dd.MM.yyyy HH:mm", new Date(2000, 0, 1));
const { data, meta } = Papa.parse(fs.readFileSync(process.argv[2], "utf8"), {
  header: true,
  skipEmptyLines: true,
  transformHeader: _.camelCase,
});

const shifts = data.map((row) => {
  const start = toDate(row.shiftStart);
  const hours = differenceInMinutes(toDate(row.shiftEnd), start) / 60;
  return { team: row.team, week: format(start, "RRRR-'W'II"), hours, weekend: isWeekend(start) };
});
const [valid, invalid] = _.partition(shifts, (shift) => shift.hours > 0);

const summary = _(valid)
  .groupBy((shift) => `${shift.week}/${shift.team}`)
  .map((group) => ({
    ..._.pick(group[0], "week", "team"),
    hours: _.round(_.sumBy(group, "hours"), 2),
    weekendHours: _.sumBy(_.filter(group, "weekend"), "hours"),
  }))
  .orderBy(["week", "hours"], ["asc", "desc"])
  .value();

const csv = Papa.unparse(summary, { newline: "\n" });
fs.writeFileSync("weekly.csv", `${csv}\n`);
console.log(csv);
console.log(`delimiter "${meta.delimiter}", ${invalid.length} shift(s) ignored:`, _.map(invalid, "team"));
