// process.env, which holds the variables that the whitelist names.
import { callingFile } from "../core/stack.ts";
import { setTimeZone, state } from "../core/state.ts";

/** Scripts that run commands add to PATH. This stands for the shell's own, whatever that is. */
export const SHELLS_PATH = "/usr/local/bin:/usr/bin:/bin";
/** What the host gave. A command gets these without being told. */
export const givenVariables: Record<string, string> = {};
const reported = new Set<string>();
let variables: NodeJS.ProcessEnv | undefined;

/** A person hears of what the script's own code misses. Packages look for much that it does not need. */
function reportMiss(name: string): void {
  const looksLikeOne = /^[A-Z_][A-Z\d_]*$/i.test(name) && !["then", "toJSON"].includes(name);
  if (!state.tellsOfVariables || !looksLikeOne || reported.has(name)) return;
  if (!state.ownFiles.has(callingFile() ?? "")) return;
  reported.add(name);
  engine.variable(name);
}

const handler: ProxyHandler<NodeJS.ProcessEnv> = {
  get(target, name) {
    if (typeof name === "string" && !(name in target)) reportMiss(name);
    return Reflect.get(target, name);
  },
  set(target, name, value) {
    if (name === "TZ") setTimeZone(`${value}`);
    return Reflect.set(target, name, `${value}`);
  },
};

export function environment(): NodeJS.ProcessEnv {
  if (!state.hasStarted) return {};
  if (variables) return variables;
  if (state.isMain && state.hasShell) givenVariables.PATH = SHELLS_PATH;
  Object.assign(givenVariables, Object.fromEntries(engine.variables()));
  variables = new Proxy({ ...givenVariables }, handler);
  return variables;
}

export function replaceEnvironment(given: NodeJS.ProcessEnv): void {
  environment();
  variables = given;
}
