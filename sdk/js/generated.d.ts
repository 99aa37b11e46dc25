// What build.js makes for each build.

/** The bindings of each interface in the world. Any other is undefined. */
declare module "subharness-bindings" {
  const bindings: Record<string, Record<string, (...args: any[]) => any>>;
  export default bindings;
}

/** A project's main.js. */
declare module "subharness-main" {
  export function run(input: unknown): unknown;
}
