import { CloserLook } from "subharness";

/** @type {(input: {name?: string}) => Promise<{greeting: string}>} */
export async function run({ name = "world" }) {
  if (!name.trim()) throw new CloserLook("the name is blank");
  return { greeting: `Hello, ${name.trim()}!` };
}
