import { addBusinessDays, addMonths, eachWeekOfInterval, format, formatDistance, formatDuration, intervalToDuration, parseISO } from "date-fns";
import { de } from "date-fns/locale";

const start = parseISO("2024-01-31T09:30:00");
const end = addMonths(start, 1);
console.log(format(end, "EEEE, do MMMM yyyy HH:mm"));
console.log(format(addBusinessDays(start, 10), "PPPP", { locale: de }));
console.log(formatDistance(end, start, { addSuffix: true }));
console.log(formatDuration(intervalToDuration({ start, end: parseISO("2025-02-03T12:00:00") })));
console.log(eachWeekOfInterval({ start, end }, { weekStartsOn: 1 }).map((day) => format(day, "'W'II dd.MM.")));
