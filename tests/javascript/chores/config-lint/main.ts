// Validate every service definition; exit 1 if any is wrong.
import { readdir, readFile } from "node:fs/promises";
import path from "node:path";
import { parseDocument } from "yaml";
import { Service, type ServiceConfig } from "./schema.js";

type Severity = "error" | "warning";
interface Rule {
  severity: Severity;
  check(service: ServiceConfig): string | false;
}

const rules = {
  "pinned-image": { severity: "error", check: (s) => s.image.endsWith(":latest") && "image tag must be pinned" },
  redundancy: { severity: "warning", check: (s) => s.tier === "critical" && s.replicas < 2 && "needs two replicas" },
} satisfies Record<string, Rule>;

const counts: Record<Severity, number> = { error: 0, warning: 0 };
function report(file: string, severity: Severity, message: string): void {
  counts[severity]++;
  console.log(`${file}: ${severity}: ${message}`);
}

const dir = process.argv[2] ?? "services";
for (const name of (await readdir(dir)).filter((f) => /\.ya?ml$/.test(f)).sort()) {
  const doc = parseDocument(await readFile(path.join(dir, name), "utf8"));
  if (doc.errors.length > 0) {
    for (const e of doc.errors) report(name, "error", `${e.code} on line ${e.linePos?.[0].line}`);
    continue;
  }
  const result = Service.safeParse(doc.toJS());
  if (!result.success) {
    for (const issue of result.error.issues) report(name, "error", `${issue.path.join(".")}: ${issue.message}`);
    continue;
  }
  for (const [id, rule] of Object.entries(rules)) {
    const message = rule.check(result.data);
    if (message) report(name, rule.severity, `${message} [${id}]`);
  }
}
console.log(counts);
process.exitCode = counts.error > 0 ? 1 : 0;
