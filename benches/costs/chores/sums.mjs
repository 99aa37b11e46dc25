// Adds up a CSV file's amounts by region.
import { readFileSync } from "node:fs";
import { argv } from "node:process";

const [head, ...lines] = readFileSync(argv[2], "utf8").trim().split("\n");
const names = head.split(",");
const totals = new Map();
for (const line of lines) {
  const cells = line.split(",");
  const region = cells[names.indexOf("region")];
  totals.set(region, (totals.get(region) ?? 0) + Number(cells[names.indexOf("amount")]));
}
const total = [...totals.values()].reduce((sum, amount) => sum + amount, 0);
console.log(totals.size, "regions", total.toFixed(2));
