// The modules that the runtime has itself: Node's, and the SDK.

const modules = new Map<string, any>();
const compiled = new Map<string, Uint8Array>();

/** Compiles a module that exports the members of whatever `import.meta.load()` gives. */
export function compileWrapper(id: string, names: Iterable<string>, defaultExport = "all"): Uint8Array {
  let source = `const all = import.meta.load(); export default ${defaultExport};\n`;
  for (const [number, name] of [...new Set(names)].entries()) {
    if (name === "default" || !name.isWellFormed()) continue;
    const quoted = JSON.stringify(name);
    source += `const member${number} = all?.[${quoted}]; export { member${number} as ${quoted} };\n`;
  }
  return engine.compileModule(id, source)[0];
}

const idOf = (name: string): string => (name.startsWith("subharness") ? name : `node:${name}`);

export function provide(given: Record<string, object>): void {
  for (const [name, members] of Object.entries(given)) {
    modules.set(idOf(name), members);
    compiled.set(idOf(name), compileWrapper(idOf(name), Object.keys(members)));
  }
}

/** Without `node:`, these are the names of packages. */
const NEEDS_ITS_PREFIX = ["test", "sqlite"];

export function providedId(specifier: string): string | undefined {
  if (modules.has(specifier)) return specifier;
  const isKnown = modules.has(`node:${specifier}`) && !NEEDS_ITS_PREFIX.includes(specifier);
  return isKnown ? `node:${specifier}` : undefined;
}

export const isProvided = (id: string): boolean => modules.has(id);
export const providedMembers = (id: string): any => modules.get(id);
export const providedWrapper = (id: string): Uint8Array | undefined => compiled.get(id);
export const nodeModuleNames = (): string[] =>
  [...modules.keys()].filter((id) => id.startsWith("node:")).map((id) => id.slice("node:".length));
