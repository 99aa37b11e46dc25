const fs = require("node:fs");
const path = require("node:path");
const fg = require("fast-glob");

for (const file of ["app.css", "ui/button.css", "ui/button.min.css", "ui/icons/x.svg"]) {
  fs.mkdirSync(path.dirname(`fg-tree/${file}`), { recursive: true });
  fs.writeFileSync(`fg-tree/${file}`, file);
}
console.log(fg.sync("**", { cwd: "fg-tree", onlyDirectories: true }).sort());
fg(["**/*.{css,svg}", "!**/*.min.css"], { cwd: "fg-tree", stats: true }).then(async (entries) => {
  console.log(entries.map((entry) => `${entry.path}:${entry.stats.size}`).sort());
  for await (const file of fg.stream("fg-tree/**/*.svg")) console.log("streamed", file);
});
