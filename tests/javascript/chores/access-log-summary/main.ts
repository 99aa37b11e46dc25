// Summarise an access log piped on stdin: latency per route and slow requests.
import { createInterface } from "node:readline";
import { parseLine, StatusClass } from "./lib/parse.ts";
import type { Hit } from "./lib/parse.ts";

const SLOW_MS = Number(process.env.SLOW_MS ?? 1000);

class RouteStats {
  private readonly times: number[] = [];
  errors = 0;
  constructor(public readonly route: string) {}

  add(hit: Hit): void {
    this.times.push(hit.ms);
    if (hit.kind === StatusClass.ServerError) this.errors++;
  }
  get count(): number {
    return this.times.length;
  }
  percentile(p: number): number {
    const sorted = this.times.toSorted((a, b) => a - b);
    return sorted[Math.ceil((p / 100) * sorted.length) - 1]!;
  }
}

async function main(): Promise<void> {
  const routes = new Map<string, RouteStats>();
  const slow: Hit[] = [];
  let skipped = 0;
  for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
    const hit = parseLine(line);
    if (!hit) {
      skipped++;
      continue;
    }
    if (!routes.has(hit.route)) routes.set(hit.route, new RouteStats(hit.route));
    routes.get(hit.route)!.add(hit);
    if (hit.ms >= SLOW_MS) slow.push(hit);
  }
  for (const s of [...routes.values()].sort((a, b) => b.count - a.count)) {
    console.log(`${s.route.padEnd(22)} n=${s.count} p50=${s.percentile(50)} p95=${s.percentile(95)} 5xx=${s.errors}`);
  }
  console.log("\n%d slow (>= %d ms), %d unparsable", slow.length, SLOW_MS, skipped);
  for (const hit of slow) console.log(`  ${hit.route} ${StatusClass[hit.kind]} ${hit.ms}`);
}

main().catch((err: unknown) => {
  console.error(err);
  process.exit(1);
});
