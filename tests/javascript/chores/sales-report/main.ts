// Top products by revenue from the shop's CSV export.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { Command } from "commander";
import { parse } from "csv-parse/sync";

interface Order {
  id: string;
  product: string;
  city: string;
  quantity: number;
  price: number;
}

function groupBy<T, K>(items: readonly T[], key: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) groups.set(key(item), [...(groups.get(key(item)) ?? []), item]);
  return groups;
}

const program = new Command("sales-report")
  .argument("<csv>", "order export")
  .option("-t, --top <n>", "products to show", (value) => parseInt(value, 10), 5)
  .parse();
const { top } = program.opts<{ top: number }>();

const orders = parse(readFileSync(program.args[0]), { columns: true, cast: true, skip_empty_lines: true }) as Order[];
const ranking = [...groupBy(orders, (o) => o.product)]
  .map(([product, rows]) => ({
    product,
    units: rows.reduce((n, o) => n + o.quantity, 0),
    revenue: rows.reduce((cents, o) => cents + Math.round(o.price * 100) * o.quantity, 0) / 100,
    cities: new Set(rows.map((o) => o.city)).size,
  }))
  .sort((a, b) => b.revenue - a.revenue);

console.table(ranking.slice(0, top));
mkdirSync("out", { recursive: true });
writeFileSync("out/ranking.json", JSON.stringify(ranking, null, 2) + "\n");
const total = ranking.reduce((sum, r) => sum + r.revenue, 0);
console.log(`${orders.length} orders, ${total.toLocaleString("en-US", { style: "currency", currency: "USD" })}`);
