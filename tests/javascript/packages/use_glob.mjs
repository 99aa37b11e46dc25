import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { glob, globIterate, globSync } from "glob";

for (const file of ["a.md", "guide/b.md", "guide/c.txt", "vendor/d.md", ".drafts/e.md"]) {
  mkdirSync(dirname(`glob-tree/${file}`), { recursive: true });
  writeFileSync(`glob-tree/${file}`, file);
}
console.log((await glob("**/*.md", { cwd: "glob-tree", ignore: "vendor/**" })).sort());
console.log(globSync("glob-tree/*", { dot: true, mark: true }).sort());
const sizes = [];
for await (const entry of globIterate("glob-tree/guide/*", { withFileTypes: true, stat: true })) sizes.push(`${entry.name}:${entry.size}`);
console.log(sizes.sort());
