// CommonJS modules, and `require`.
import path from "node:path";
import { fileURLToPath } from "node:url";
import { checkType, coded } from "../core/errors.ts";
import { state } from "../core/state.ts";
import { importNow } from "./importing.ts";
import { addonError } from "./native.ts";
import { isProvided, providedMembers } from "./provided.ts";
import { resolve } from "./resolve.ts";
import { compiledOf, forgetBytecode, isTypeScript, script, textOf } from "./sources.ts";

export class Module {
  exports: any = {};
  loaded = false;
  children: Module[] = [];
  paths: string[] = [];
  filename: string;
  path: string;

  constructor(
    public id = "",
    public parent?: Module,
  ) {
    this.filename = id;
    this.path = path.dirname(id);
  }

  require(specifier: string): unknown {
    checkType("id", specifier, "string");
    return load(resolve(specifier, this.filename, "require"), this);
  }
}

const cache: Record<string, Module> = Object.create(null);
let mainModule: Module | undefined;

/** The one that `require.main` is. There is none if the script is called by its `run`, or is an ES module. */
export function moduleOfScript(): Module | undefined {
  if (state.isMain && (isTypeScript(script.file) || !compiledOf(script.file).isModule))
    mainModule ??= Object.assign(new Module(script.file), { id: "." });
  return mainModule;
}

export function requireFor(module: Module): NodeJS.Require {
  const require = (specifier: string): unknown => module.require(specifier);
  const resolveOnly = (specifier: string): string => {
    const found = resolve(specifier, module.filename, "require");
    return isProvided(found) ? specifier : found;
  };
  return Object.assign(require, { resolve: resolveOnly, cache, main: moduleOfScript(), extensions: {} }) as any;
}

export function createRequire(from: string | URL): NodeJS.Require {
  return requireFor(new Module(String(from).startsWith("file:") ? fileURLToPath(from) : String(from)));
}

function parseJson(file: string): unknown {
  try {
    return JSON.parse(textOf(file));
  } catch (error: any) {
    throw new SyntaxError(`${file}: ${error.message}`, { cause: error });
  }
}

function requireModule(file: string): unknown {
  const [evaluation, namespace] = importNow(file);
  evaluation.catch(() => {});
  const { state: outcome, value } = engine.promiseState(evaluation);
  if (outcome === "rejected") throw value;
  if (outcome === "pending") {
    const message = `require() cannot be used on an ESM graph with top-level await. Use import() for ${file}`;
    throw coded(Error, "ERR_REQUIRE_ASYNC_MODULE", message);
  }
  const exported = namespace();
  if ("module.exports" in exported) return exported["module.exports"];
  return "default" in exported ? Object.defineProperty({ ...exported }, "__esModule", { value: true }) : exported;
}

function evaluate(module: Module): void {
  const file = module.filename;
  if (file.endsWith(".node")) throw addonError(file);
  if (file.endsWith(".json")) {
    module.exports = parseJson(file);
    return;
  }
  const { isModule, bytecode } = compiledOf(file);
  if (isModule) {
    module.exports = requireModule(file);
    return;
  }
  forgetBytecode(file);
  engine.runCompiled(bytecode).call(module.exports, module.exports, requireFor(module), module, file, module.path);
}

function load(file: string, parent: Module | undefined): any {
  if (isProvided(file)) return providedMembers(file);
  if (cache[file]) return cache[file].exports;
  const module = (file === script.file && moduleOfScript()) || new Module(file, parent);
  cache[file] = module;
  parent?.children.push(module);
  try {
    evaluate(module);
    module.loaded = true;
  } finally {
    if (!module.loaded) delete cache[file];
  }
  return module.exports;
}

export { load as loadCommonJs };
