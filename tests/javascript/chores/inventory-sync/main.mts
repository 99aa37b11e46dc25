// Pull the paginated inventory, compare with our snapshot and post reorders.
import { readFile, writeFile } from "node:fs/promises";
import { ApiClient, HttpError } from "./lib/client.mts";

interface Item {
  sku: string;
  stock: number;
  minimum: number;
}
type Reorder = Pick<Item, "sku"> & { quantity: number };

const api = new ApiClient(process.argv[2], process.env.WAREHOUSE ?? "main");
const before: Record<string, number> = JSON.parse(await readFile("snapshot.json", "utf8"));
const after: typeof before = {};
const reorders: Reorder[] = [];

for await (const { sku, stock, minimum } of api.paginate<Item>("/api/items-1.json")) {
  after[sku] = stock;
  if (!Object.hasOwn(before, sku)) console.log(`new      ${sku} (${stock})`);
  else if (before[sku] !== stock) console.log(`changed  ${sku} ${before[sku]} -> ${stock}`);
  if (stock < minimum) reorders.push({ sku, quantity: minimum * 2 - stock });
}
for (const sku of Object.keys(before).filter((key) => !(key in after))) console.log(`removed  ${sku}`);

try {
  await api.request("/api/discounts.json");
} catch (err) {
  if (!(err instanceof HttpError)) throw err;
  console.log(`discounts skipped: ${err.message}`);
}

const receipt = await api.request<{ reorders: Reorder[] }>("/api/reorders", { reorders });
console.log("reordered:", receipt.reorders);
await writeFile("snapshot.json", JSON.stringify(after, null, 2) + "\n");
