const dayjs = require("dayjs");
require("dayjs/locale/fr");
for (const plugin of [require("dayjs/plugin/utc"), require("dayjs/plugin/timezone"), require("dayjs/plugin/relativeTime"), require("dayjs/plugin/customParseFormat")]) {
  dayjs.extend(plugin);
}

const launch = dayjs.utc("15/03/2024 14:30", "DD/MM/YYYY HH:mm");
console.log(launch.tz("America/New_York").format("ddd D MMM YYYY h:mm A Z"));
console.log(launch.locale("fr").endOf("month").format("dddd D MMMM"));
console.log(launch.add(45, "day").from(launch), launch.diff(dayjs.utc("2023-12-24"), "week"));
console.log(dayjs("31/02/2024", "DD/MM/YYYY", true).isValid());
