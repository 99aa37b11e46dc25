// Scrape the supplier's catalogue and compare it with the prices we last saw.
import { readFileSync } from "node:fs";
import * as cheerio from "cheerio";
import type { CheerioAPI } from "cheerio";

interface Product {
  sku: string;
  name: string;
  price: number;
  available: boolean;
}

abstract class Scraper<T> {
  constructor(protected readonly start: URL) {}
  protected abstract extract($: CheerioAPI): T[];

  async run(url: URL = this.start): Promise<T[]> {
    const res = await fetch(url, { headers: { "User-Agent": "price-watch/1.0" } });
    if (!res.ok) throw new Error(`${url.pathname}: ${res.status}`);
    const $ = cheerio.load(await res.text());
    const next = $("a[rel=next]").attr("href");
    return [...this.extract($), ...(next ? await this.run(new URL(next, url)) : [])];
  }
}

class Catalogue extends Scraper<Product> {
  protected override extract($: CheerioAPI): Product[] {
    return $("li.product").toArray().map((el) => ({
      sku: $(el).attr("data-sku")!,
      name: $(el).find("h2").text().trim(),
      price: Number($(el).find(".price").text().replace(/[^\d,]/g, "").replace(",", ".")),
      available: !$(el).hasClass("sold-out"),
    }));
  }
}

const known = <Record<string, number>>JSON.parse(readFileSync("last-prices.json", "utf8"));
const percent = new Intl.NumberFormat("en-US", { style: "percent", signDisplay: "exceptZero", maximumFractionDigits: 1 });
for (const p of await new Catalogue(new URL(`${process.argv[2]}/shop/page-1.html`)).run()) {
  const change = p.sku in known ? percent.format(p.price / known[p.sku] - 1) : "new";
  console.log(`${p.name.padEnd(22)}${p.price.toFixed(2).padStart(9)}  ${change}${p.available ? "" : " (sold out)"}`);
}
