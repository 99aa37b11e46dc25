const Database = require("better-sqlite3");

const db = new Database(":memory:");
db.exec("CREATE TABLE sales (city TEXT NOT NULL, cents INTEGER NOT NULL)");
const insert = db.prepare("INSERT INTO sales VALUES (@city, @cents)");
const insertAll = db.transaction((rows) => rows.forEach((row) => insert.run(row)));
insertAll([{ city: "Lyon", cents: 3490 }, { city: "Porto", cents: 725 }, { city: "Lyon", cents: 1000 }]);
db.function("euros", (cents) => (cents / 100).toFixed(2));
console.log(db.prepare("SELECT city, euros(sum(cents)) AS total FROM sales GROUP BY city ORDER BY city").all());
db.close();
