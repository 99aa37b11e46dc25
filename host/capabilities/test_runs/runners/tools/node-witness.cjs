// Notes whether each test file ran out of work. One that calls process.exit never does, and Node
// would report it as passed with its later tests unrun.
const { appendFileSync } = require("node:fs");

if (process.env.NODE_TEST_CONTEXT && !process.env.SUBHARNESS_WITNESSED) {
  // Processes that a test starts inherit this, and may exit as they like.
  process.env.SUBHARNESS_WITNESSED = "1";
  const witness = `${process.env.SUBHARNESS_REPORTS}/witness`;
  const file = process.argv[1];
  appendFileSync(witness, `started ${file}\n`);
  process.once("beforeExit", () => appendFileSync(witness, `drained ${file}\n`));
}
