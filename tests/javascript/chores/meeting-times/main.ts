// Show a weekly meeting in each office's time, across the daylight saving changes.
import offices from "./offices.json";

const enum Hours {
  Open = 8,
  Close = 18,
}
type Office = (typeof offices)[number];
type Parts = Partial<Record<Intl.DateTimeFormatPartTypes, string>>;

function localParts(when: Date, { zone }: Office): Parts {
  const format = new Intl.DateTimeFormat("en-US", {
    timeZone: zone,
    weekday: "short",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
    timeZoneName: "shortOffset",
  });
  return Object.fromEntries(format.formatToParts(when).map((p) => [p.type, p.value]));
}

const [start, weeks = "4"] = process.argv.slice(2);
const when = new Date(start); // no offset given, so this is the organiser's local time

for (let week = 0; week < Number(weeks); week++) {
  console.log(`${when.toLocaleDateString("en-GB", { dateStyle: "long" })} (${when.toISOString()})`);
  for (const office of offices) {
    const { weekday, hour, minute, timeZoneName } = localParts(when, office);
    const outside = Number(hour) < Hours.Open || Number(hour) >= Hours.Close;
    console.log(`  ${office.city.padEnd(10)} ${weekday} ${hour}:${minute} ${timeZoneName}${outside ? "  out of hours" : ""}`);
  }
  when.setDate(when.getDate() + 7);
}
