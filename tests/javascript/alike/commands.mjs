// Commands, through each of child_process's functions.
import { exec, execFile, execFileSync, execSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";

mkdirSync("in here");
console.log(execSync("printf '\\377a'"), execFileSync("echo", ["it's", "$HOME"], { encoding: "utf8" }));
console.log(String(execSync('basename "$PWD"; echo $WORD', { cwd: "in here", env: { ...process.env, WORD: "a b" } })));
console.log(spawnSync("sort", { input: "b\na\n", encoding: "utf8" }).stdout, spawnSync("no-such-command").error.code);
execSync("echo inherited", { stdio: "inherit" });
try {
  execSync("echo out; echo why >&2; exit 3", { stdio: "pipe" });
} catch (error) {
  console.log(error.status, String(error.stdout), error.message);
}
const slow = spawnSync("sleep", ["30"], { timeout: 200 });
console.log(slow.error.code, slow.signal, slow.status);

console.log(await promisify(exec)("echo a | tr a b"));
await promisify(execFile)("sh", ["-c", "exit 4"]).catch((error) => console.log(error.code, error.cmd));
await promisify(exec)("no-such-command").catch((error) => console.log(error.code));
const counter = spawn("wc", ["-l"]);
counter.stdin.write("1\n");
setTimeout(() => counter.stdin.end("2\n"), 10);
console.log(await Promise.all([text(counter.stdout), once(counter, "close")]));
console.log((await once(spawn("no-such-command"), "error"))[0].code);
