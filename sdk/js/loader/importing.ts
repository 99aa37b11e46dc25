// Starting the evaluation of an ES module.

let count = 0;

/** Gives the promise of the evaluation, and a function for the module's namespace once that is over. */
export function importNow(file: string): [Promise<void>, () => any] {
  count += 1;
  const [evaluation, holder] = engine.importNow(`/import-${count}`, JSON.stringify(file));
  return [evaluation, () => holder.imported];
}
