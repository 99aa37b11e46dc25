// List the TODO and FIXME notes in the source tree by owning team, as Markdown.
import { exec, execFile } from "node:child_process";
import { promisify } from "node:util";

const run = promisify(execFile);
const sh = promisify(exec);
const [dir, today] = process.argv.slice(2);

async function grep(pattern) {
  try {
    const { stdout } = await run("grep", ["-rnE", pattern, dir]);
    return stdout.trimEnd().split("\n").sort();
  } catch (error) {
    if (error.code === 1) return []; // grep's way of saying "no matches"
    throw new Error(`grep failed for ${pattern}`, { cause: error });
  }
}

const NOTE = /^(?<file>[^:]+):(?<line>\d+):.*?(?<tag>TODO|FIXME)(?:\((?<team>\w+)(?:, (?<due>[\d-]+))?\))?: (?<text>.*)$/;
const [notes, conflicts] = await Promise.all([grep("(TODO|FIXME)[(:]"), grep("^<{7} ")]);

const byTeam = notes.reduce((teams, raw) => {
  const { team = "unowned", ...note } = NOTE.exec(raw).groups;
  (teams[team] ??= []).push(note);
  return teams;
}, {});

for (const team of Object.keys(byTeam).sort((a, b) => a.localeCompare(b))) {
  console.log(`## ${team.at(0).toUpperCase()}${team.slice(1)}`);
  for (const { file, line, tag, text, due } of byTeam[team]) {
    console.log(`- [ ] ${tag} ${text} (\`${file}:${line}\`)${due && due < today ? " **overdue**" : ""}`);
  }
}

const { stdout: lineCount } = await sh("find . -type f -exec cat {} + | wc -l", { cwd: dir });
console.log(`\n${notes.length} notes in ${Number(lineCount)} lines, ${conflicts.length} conflict markers`);
