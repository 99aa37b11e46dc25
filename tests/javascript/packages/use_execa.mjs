import { $, execa, execaSync } from "execa";

const sorted = await execa("sort", { input: "pear\napple\npear\nfig\n" }).pipe("uniq");
console.log(sorted.stdout.split("\n"));
console.log((await $`printf %s-%s ${"two words"} ${3}`).stdout);
console.log(execaSync("sh", ["-c", "echo $CITY"], { env: { CITY: "Porto" } }).stdout);
for await (const line of execa`seq 2`) console.log("line", line);
try {
  await execa("sh", ["-c", "echo broken >&2; exit 3"]);
} catch (error) {
  console.log(error.exitCode, error.failed, error.stderr);
}
