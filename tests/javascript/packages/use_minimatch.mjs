import { braceExpand, Minimatch, minimatch } from "minimatch";

const files = ["src/app.ts", "src/app.test.ts", "src/ui/button.tsx", "docs/README.md", ".github/ci.yml"];
for (const pattern of ["src/**/*.{ts,tsx}", "src/!(*.test).ts", "**/*.yml", "!src/**"]) {
  console.log(pattern, files.filter(minimatch.filter(pattern)));
}
console.log(minimatch.match(files, "*.YML", { dot: true, nocase: true, matchBase: true }));
console.log(braceExpand("log-{01..03}.{txt,gz}").join(" "));
const matcher = new Minimatch("src/ui/*.tsx");
console.log(matcher.match("src/ui/button.tsx"), matcher.match("src/ui", true), matcher.match("docs", true));
