import { DateTime, Duration, Interval } from "luxon";

const start = DateTime.fromISO("2024-03-30T12:00", { zone: "Europe/Berlin", locale: "en-US" });
const end = start.plus({ days: 1 });
console.log(end.toISO(), end.diff(start, "hours").hours, end.isInDST);
console.log(start.setZone("Asia/Tokyo").toFormat("ccc dd LLL yyyy HH:mm ZZ"));
console.log(start.setLocale("de").toLocaleString(DateTime.DATE_HUGE));
console.log(Interval.fromDateTimes(start, end).splitBy({ hours: 8 }).map((part) => part.toFormat("HH:mm")));
console.log(Duration.fromISO("PT135M", { locale: "en-US" }).shiftTo("hours", "minutes").toHuman());
console.log(DateTime.fromISO("2024-02-30").invalidReason);
