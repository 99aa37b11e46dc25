// Loaded by every Node process of a test command. In a runner that the host knows, it asks for a
// report; there and in whatever that starts, it notes which files are loaded.
const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath } = require("node:url");
const { isMainThread } = require("node:worker_threads");

// Tests patch these, and may change the environment.
const { appendFileSync, writeFileSync, realpathSync, openSync, writeSync } = fs;
const { stringify } = JSON;
const { SUBHARNESS_REPORTS: reports, SUBHARNESS_PATTERN: pattern, SUBHARNESS_NAMED: named } = process.env;

/** @type {Record<string, {entry: RegExp, start: (report: string) => void}>} */
const RUNNERS = {
  jest: { entry: /\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/, start: startJest },
  vitest: { entry: /\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/, start: startVitest },
  mocha: { entry: /\/mocha\/(bin\/_?mocha(\.[cm]?js)?|lib\/cli\/cli\.[cm]?js)$/, start: startMocha },
  ava: { entry: /\/ava\/(entrypoints\/)?cli\.m?js$/, start: startAva },
};
const RUNS_NO_TESTS = ["--version", "--help", "--clearCache", "--listTests", "--showConfig"];

/**
 * Takes flags of the project's away, and adds the host's.
 * @param {RegExp} unwanted
 * @param {string[]} added
 */
function setFlags(unwanted, added) {
  const words = process.argv.splice(2);
  const end = words.includes("--") ? words.indexOf("--") : words.length;
  for (let at = 0; at < end; at++) {
    if (!unwanted.test(words[at])) {
      process.argv.push(words[at]);
    } else if (/^--outputFile[^=]*$/.test(words[at])) {
      at++;
    }
  }
  process.argv.push(...added, ...words.slice(end));
}

/** @param {string} flag */
function filter(flag) {
  return pattern ? [`${flag}=${pattern}`] : [];
}

/** @param {string} report */
function startJest(report) {
  const added = ["--ci", "--watchman=false", "--passWithNoTests", "--json", `--outputFile=${report}.report`];
  setFlags(/^--(watch|watchAll|watchman|outputFile|json|ci|passWithNoTests)(=|$)/, [
    ...added,
    ...filter("--testNamePattern"),
  ]);
}

/** @param {string} report */
function startVitest(report) {
  if (["watch", "dev"].includes(process.argv[2])) process.argv[2] = "run";
  const added = ["--run", "--passWithNoTests", "--reporter=default", "--reporter=json"];
  setFlags(/^(-w|--(watch|run|ui|passWithNoTests|outputFile(\.json)?)(=.*)?)$/, [
    ...added,
    `--outputFile.json=${report}.report`,
    ...filter("--testNamePattern"),
  ]);
}

/**
 * Listens to mocha's own events, so that the project's reporter stays as it is.
 * @param {string} report
 */
function startMocha(report) {
  setFlags(/^(-w|--watch)$/, filter("--grep"));
  // Mocha may start itself again, with options for Node.
  process.env.SUBHARNESS_MOCHA = report;
  const { EventEmitter } = require("node:events");
  const { emit } = EventEmitter.prototype;
  /** @type {unknown} */
  let outermost;
  /** @this {any} @param {string} event @param {any[]} values */
  EventEmitter.prototype.emit = function (event, ...values) {
    if (!outermost && event === "start" && this.suite?.root) {
      outermost = this;
      delete process.env.SUBHARNESS_MOCHA;
    }
    if (this === outermost && ["pass", "fail", "pending", "end"].includes(event)) {
      const [test, error] = values;
      const line = {
        file: test?.file ?? test?.parent?.file,
        name: test?.type === "test" ? test.fullTitle() : null,
        ending: { pass: "passed", pending: "skipped", fail: "failed" }[event] ?? "finished",
        output: String(error?.stack ?? error ?? ""),
      };
      appendFileSync(`${report}.report`, `${stringify(line)}\n`);
    }
    return emit.call(this, event, ...values);
  };
}

/**
 * In TAP mode only ava itself writes to stdout: what tests print goes to stderr.
 * @param {string} report
 */
function startAva(report) {
  const matches = named ? named.split("\n").map((name) => `--match=*${name}*`) : [];
  setFlags(/^(-w|-v|-t|--(watch|verbose|tap))$/, ["--tap", ...matches]);
  const { write } = process.stdout;
  /** @param {any[]} values */
  process.stdout.write = (...values) => {
    appendFileSync(`${report}.report`, values[0]);
    return Reflect.apply(write, process.stdout, values);
  };
}

function startRunner() {
  if (!process.argv[1] || !fs.existsSync(process.argv[1])) return;
  const entry = realpathSync(process.argv[1]);
  for (const [name, runner] of Object.entries(RUNNERS)) {
    if (!runner.entry.test(entry) || RUNS_NO_TESTS.some((flag) => process.argv.includes(flag))) continue;
    const report = `${reports}/${Date.now()}-${process.pid}`;
    writeFileSync(`${report}.started`, `${name}\n${process.cwd()}`);
    process.env.SUBHARNESS_RUNNER = report;
    runner.start(report);
    return;
  }
  // tsx and its like start `node --test` by this path.
  if (process.argv.includes("--test")) process.execPath = path.join(__dirname, "bin/node");
}

/** Node reports a file that calls process.exit as passed, with its later tests unrun. */
function witnessNodeTest() {
  // Processes that a test starts inherit this, and may exit as they like.
  process.env.SUBHARNESS_WITNESSED = "1";
  const witness = `${process.env.SUBHARNESS_RUNNER}.witness`;
  const file = process.argv[1];
  const drained = () => appendFileSync(witness, `drained ${file}\n`);
  appendFileSync(witness, `started ${file}\n`);
  process.once("beforeExit", drained);
  process.once("exit", () => {
    // With --test-force-exit, the runner itself exits once the tests have ended.
    if (/at process\.exit .*\n.*node:internal\/test_runner/.test(new Error().stack ?? "")) drained();
  });
}

/** Node's loaders, jest's and vite's all read a module through one of these functions. */
function noteLoadedFiles() {
  const log = openSync(`${reports}/loaded`, "a");
  /** @type {Set<string>} */
  const seen = new Set();
  /** @param {unknown} file */
  const note = (file) => {
    const name = file instanceof URL && file.protocol === "file:" ? fileURLToPath(file) : file;
    if (typeof name !== "string" || seen.has(name) || !/\.([cm]?[jt]sx?|node)$/.test(name)) return;
    // Jest reads every file to index it.
    if (!name.includes("/node_modules/") && new Error().stack?.includes("jest-haste-map")) return;
    seen.add(name);
    writeSync(log, `${path.resolve(name)}\n`);
  };
  /** @param {any} owner @param {string} name @param {number} position */
  const watch = (owner, name, position) => {
    const original = owner[name];
    /** @param {unknown[]} values */
    owner[name] = function (...values) {
      note(values[position]);
      return Reflect.apply(original, this, values);
    };
  };
  watch(fs, "readFileSync", 0);
  watch(fs.promises, "readFile", 0);
  watch(process, "dlopen", 1);
}

if (reports && fs.existsSync(reports)) {
  require(path.join(__dirname, "node-memory.cjs"));
  const { SUBHARNESS_MOCHA: mocha, NODE_TEST_CONTEXT: isNodeTest } = process.env;
  if (isMainThread && mocha && RUNNERS.mocha.entry.test(process.argv[1] ?? "")) {
    startMocha(mocha);
  } else if (isMainThread && !process.env.SUBHARNESS_RUNNER) {
    startRunner();
  }
  if (process.env.SUBHARNESS_RUNNER) {
    if (isNodeTest && !process.env.SUBHARNESS_WITNESSED) witnessNodeTest();
    noteLoadedFiles();
  }
}
