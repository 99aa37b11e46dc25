import { Command, Option } from "commander";

const program = new Command("shipit").exitOverride().configureOutput({ writeErr: (text) => process.stdout.write(text) });
const deploy = program.command("deploy").description("roll out services").argument("<services...>")
  .addOption(new Option("-e, --env <name>", "target").choices(["staging", "prod"]).default("staging"))
  .option("-r, --replicas <n>", "copies to run", Number, 1)
  .option("--no-cache", "build from scratch")
  .action((services, options) => console.log(services, options));

await program.parseAsync(["deploy", "api", "web", "-r", "3", "--no-cache"], { from: "user" });
console.log(deploy.helpInformation());
await program.parseAsync(["deploy", "api", "--env", "moon"], { from: "user" }).catch((error) => console.log(error.code));
