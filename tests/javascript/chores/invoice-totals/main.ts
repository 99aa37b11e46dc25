// Open invoices per branch, in each branch's own locale, with a total in euros.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Money } from "./lib/money";
import type { Currency, Invoice } from "./lib/types";

const RATES = { EUR: 1, USD: 0.92, JPY: 0.0061, SEK: 0.087, CHF: 1.03 } as const satisfies Record<Currency, number>;

const [file, asOf] = process.argv.slice(2);
const invoices: Invoice[] = JSON.parse(readFileSync(join(__dirname, file), "utf8"));
const collator = new Intl.Collator("de", { numeric: true, sensitivity: "base" });
const relative = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const daysUntil = (date: string): number => Math.round((Date.parse(date) - Date.parse(asOf)) / 86_400_000);

const overdue: string[] = [];
let total = 0;
for (const invoice of invoices.sort((a, b) => collator.compare(a.branch, b.branch))) {
  assert.ok(invoice.currency in RATES, `no rate for ${invoice.currency}`);
  const amount = Money.of(invoice.amount, invoice.currency);
  const days = daysUntil(invoice.due);
  total += amount.value * RATES[amount.currency];
  if (days < 0) overdue.push(invoice.branch);
  console.log(`${invoice.branch.padEnd(10)} ${Money.format(amount, invoice.locale).padStart(16)}  due ${relative.format(days, "day")}`);
}
console.log(`Total: ${Money.format(Money.of(total, "EUR"), "de-DE")}`);
console.log(`Overdue: ${new Intl.ListFormat("en", { type: "conjunction" }).format(overdue)}`);
