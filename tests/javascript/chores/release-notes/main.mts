// Turn conventional commits into the next changelog entry and pick the version.
import fs from "node:fs";
import semver from "semver";

enum Section {
  Breaking = "Breaking changes",
  Features = "Features",
  Fixes = "Bug fixes",
}
interface Change {
  section: Section;
  text: string;
}

const SECTION_OF: Readonly<Record<string, Section | undefined>> = { feat: Section.Features, fix: Section.Fixes };

function toChange(line: string): Change | null {
  const match = line.match(/^(\w{7}) (\w+)(?:\((.+?)\))?(!)?: (.+)$/);
  if (!match) return null;
  const [, sha, type, scope, bang, subject] = match;
  const section = bang ? Section.Breaking : SECTION_OF[type];
  return section ? { section, text: `${scope ? `**${scope}:** ` : ""}${subject} (${sha})` } : null;
}

const changes = fs.readFileSync(0, "utf8").split("\n").map(toChange).filter((c): c is Change => c !== null);
const file = new URL("./CHANGELOG.md", import.meta.url);
const changelog = fs.readFileSync(file, "utf8");
const [latest] = semver.rsort(Array.from(changelog.matchAll(/^## (\S+)/gm), (m) => m[1]));

const has = (section: Section): boolean => changes.some((c) => c.section === section);
const bump = has(Section.Breaking) ? "major" : has(Section.Features) ? "minor" : "patch";

let entry = `## ${semver.inc(latest, bump)} - ${process.env.RELEASE_DATE ?? "unreleased"}\n`;
for (const section of Object.values(Section).filter(has)) {
  entry += `\n### ${section}\n\n`;
  for (const change of changes) if (change.section === section) entry += `- ${change.text}\n`;
}
fs.writeFileSync(file, changelog.replace(/^(?=## )/m, () => `${entry}\n`));
process.stdout.write(entry);
