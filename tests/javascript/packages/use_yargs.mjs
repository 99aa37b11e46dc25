import yargs from "yargs";

const cli = (args) => yargs(args).scriptName("backup").locale("en").version(false).wrap(80).strict().fail(false)
  .command("run <dir>", "back up a folder", (y) => y.positional("dir", { type: "string" }), ({ dir, keepDays, exclude }) => {
    console.log({ dir, keepDays, exclude });
  })
  .option("keep-days", { alias: "k", type: "number", default: 7, describe: "days to keep" })
  .option("exclude", { type: "array", describe: "patterns to skip" });

await cli(["run", "photos", "-k", "30", "--exclude", "*.tmp", "*.bak"]).parseAsync();
console.log(await cli([]).getHelp());
try {
  await cli(["run", "photos", "--fast"]).parseAsync();
} catch (error) {
  console.log(error.message);
}
