// Prints the bundle of a script's packages. Stdin has the names of those that it declares.
import { bundlePackages } from "subharness/internal";
import { readFileSync } from "node:fs";

process.stdout.write(bundlePackages(JSON.parse(readFileSync(0, "utf8"))));
