#!/usr/bin/env node
// Replay an exported history into a scratch repository and report churn by team and file.
const { execFileSync, execSync, spawn, spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const readline = require("node:readline");

const repo = "scratch.git";

async function churn() {
  const log = spawn("git", ["log", "main", "--numstat", "--format=@%an"], { cwd: repo, stdio: ["ignore", "pipe", "inherit"] });
  const files = {};
  let team;
  readline.createInterface({ input: log.stdout }).on("line", (line) => {
    if (line.startsWith("@")) team = line.slice(1);
    else if (line) {
      const [added, removed, file] = line.split("\t");
      const entry = (files[file] ||= { added: 0, removed: 0, teams: new Set() });
      entry.added += Number(added);
      entry.removed += Number(removed);
      entry.teams.add(team);
    }
  });
  const [code] = await once(log, "close");
  if (code !== 0) throw new Error(`git log exited with ${code}`);
  return Object.entries(files).sort(([, a], [, b]) => b.added + b.removed - a.added - a.removed);
}

execSync(`git init --quiet --bare ${repo}`);
execFileSync("git", ["fast-import", "--quiet"], { cwd: repo, input: fs.readFileSync(process.argv[2]) });

churn()
  .then((files) => {
    console.log(execSync("git shortlog -sn main", { cwd: repo, encoding: "utf8" }).trimEnd());
    for (const [file, { added, removed, teams }] of files) {
      console.log(`${file.padEnd(14)} +${added} -${removed}  ${[...teams].sort().join(", ")}`);
    }
    const tag = spawnSync("git", ["describe", "--tags", "main"], { cwd: repo, encoding: "utf8" });
    console.log("last release:", tag.status === 0 ? tag.stdout.trim() : "none");
  })
  .finally(() => fs.rmSync(repo, { recursive: true, force: true }));
