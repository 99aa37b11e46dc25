// What the library is given: the functions of guests/javascript/engine, and the settings of build.js.

type Ending = { kind: "done" | "closer-look" | "incomplete"; text: string };
/** What a step made, how many bytes it took, and whether the stream has ended. */
type CompressionStep = [Uint8Array, number, boolean];
/** A line and column of the compiled code, and then those of the source, all from 0. */
type MappedPosition = [number, number, number, number];

interface EngineHash {
  update(bytes: Uint8Array): void;
  copy(): EngineHash;
  digest(): Uint8Array;
}

interface EngineKey {
  modulusLength?: number;
  publicExponent?: Uint8Array;
  sign?(hash: string, digest: Uint8Array): Uint8Array | undefined;
  verify?(hash: string, digest: Uint8Array, signature: Uint8Array): boolean;
}

interface EngineVerdict {
  number: number;
  kind: "pass" | "fail" | "indeterminate";
  evidenceRef?: string;
  code?: string;
  detail?: string;
}

interface Arrival {
  number: number;
  isLast: boolean;
  status: number;
  headers: [string, string][];
  body: Uint8Array;
  error?: Error & { code: string };
}

interface Setting {
  isMain: boolean;
  workspace: string;
  folder: string;
  siblings: [string, string][];
  hasPackages: boolean;
  hasShell: boolean;
  tellsOfVariables: boolean;
}

declare const engine: {
  setHooks(hooks: Record<string, (...args: any[]) => unknown>): void;
  runJobs(): void;
  partOfData(start: number, end: number): Uint8Array;
  className(value: unknown): string | undefined;
  isProxy(value: unknown): boolean;
  promiseState(promise: unknown): { state: "pending" | "fulfilled" | "rejected"; value?: any };

  compileScript(name: string, source: string): Uint8Array;
  compileModule(name: string, source: string): [Uint8Array, string[]];
  runCompiled(bytecode: Uint8Array): any;
  importNow(importer: string, quotedSpecifier: string): [Promise<void>, { imported: any }];
  transpile(
    file: string,
    source: string,
  ): { code: string; positions: MappedPosition[]; isModule: boolean; globals: string[] };

  print(descriptor: number, bytes: Uint8Array): void;
  readStdin(most: number): Uint8Array;
  now(): number;
  sleep(milliseconds: number): void;
  random(): number;
  randomBytes(size: number): Uint8Array;
  memorySize(): number;
  programArguments(): string[];
  variables(): [string, string][];
  variable(name: string): string | undefined;
  describe(): Setting;
  setStatus(status: number): void;
  exit(isOk: boolean): never;

  files: {
    open(file: number, path: string, how: Record<string, boolean>): void;
    close(file: number): void;
    read(file: number, most: number, offset: number): Uint8Array;
    write(file: number, bytes: Uint8Array, offset: number | undefined): void;
    setSize(file: number, size: number): void;
    lookAt(path: string, follows: boolean): number[];
    lookAtOpen(file: number): number[];
    identityAt(path: string, follows: boolean): number[];
    identityOfOpen(file: number): number[];
    setTimes(path: string, follows: boolean, accessed: number, modified: number): void;
    setTimesOfOpen(file: number, accessed: number, modified: number): void;
    setModeOfLastSeen(mode: number): void;
    umask(): number;
    giveNew(file: number, folder: number): void;
    list(path: string): [string, number][];
    listInOneCall(path: string): [string, number][];
    makeFolder(path: string): void;
    remove(path: string, isFolder: boolean): void;
    rename(from: string, to: string): void;
    link(from: string, to: string): void;
    symlink(target: string, path: string): void;
    readLink(path: string): string;
  };

  startRequest(method: string, url: string, headers: [string, string][], body: Uint8Array): number;
  followRequests(timeout: number | undefined): Arrival | undefined;
  cancelRequest(number: number): void;

  runShell(
    command: string,
    stdin: string | undefined,
  ): { status: number; stdout: string; stderr: string; cut: boolean };
  execute(
    line: string,
    stdin: Uint8Array | undefined,
    timeout: number | undefined,
  ): [number | undefined, Uint8Array, string, boolean];
  chat(conversation: object): import("subharness").Reply;
  query(database: string, statement: string, parameters: string): [string[], string];
  review(
    question: string,
    statement: string,
    rows: number,
    columns: string[],
  ): { restatement: string | null; agrees: boolean | null; reason: string; diverged: boolean };
  ask(question: string, otherwise: string | undefined): string;
  getNote(key: string): string | undefined;
  setNote(key: string, note: string | undefined): void;
  noteKeys(): string[];
  callProgram(program: string, input: string): string;
  callTool(server: string, tool: string, args: string): string;
  runTests(
    named: string[] | undefined,
    command: string | undefined,
  ): Omit<import("subharness").Report, "execution" | "verdict"> & { execution: [number, number] };
  verdictOfRun(execution: number | undefined): EngineVerdict;
  verdictOfCheckpoint(agrees: boolean | undefined, reason: string, execution: number | undefined): EngineVerdict;
  verdictOfAll(verdicts: number[]): EngineVerdict;
  isSameRun(first: number, second: number): boolean;
  submit(verdict: number): void;

  encodeUtf8(text: string): Uint8Array;
  utf8Length(text: string): number;
  decodeUtf8(bytes: Uint8Array): string;
  isUtf8(bytes: Uint8Array): boolean;
  decodeLatin1(bytes: Uint8Array): string;
  toBase64(bytes: Uint8Array): string;
  fromBase64(text: string): Uint8Array;
  toHex(bytes: Uint8Array): string;
  encodingName(label: string): string | undefined;
  newDecoder(
    name: string,
    isFatal: boolean,
    keepsBom: boolean,
  ): (bytes: Uint8Array, isLast: boolean) => string | undefined;
  parseUrl(text: string, base: string | undefined): string[] | undefined;
  changeUrl(href: string, part: string, value: string): string[];
  domainToUnicode(domain: string): string;

  newHash(name: string): EngineHash | undefined;
  importKey(family: string, format: string, parts: Uint8Array[]): EngineKey | undefined;
  newDeflater(
    wrapping: string,
    level: number,
    windowBits: number,
    dictionary: Uint8Array | undefined,
  ): (input: Uint8Array, flush: number) => CompressionStep;
  newInflater(wrapping: string, dictionary: Uint8Array | undefined): (input: Uint8Array) => CompressionStep;
  compressBrotli(input: Uint8Array, quality: number, windowBits: number): Uint8Array;
  decompressBrotli(input: Uint8Array): Uint8Array;
  crc32(bytes: Uint8Array, soFar: number): number;

  hostZone(): string;
  setLocalZone(name: string): void;
  setTimesAreLocal(areLocal: boolean): void;
  zoneName(name: string): string | undefined;
  zoneOffsets(name: string): (milliseconds: number) => [number, boolean];
  canonicalLocale(tag: string): string | undefined;
  maximizeLocale(tag: string): string | undefined;
  newComparer(collation: {
    locale: string;
    sensitivity: string;
    ignorePunctuation?: boolean;
  }): (first: string, second: string) => number;
  segment(text: string, granularity: string): number[];
};

declare module "build-settings" {
  const settings: {
    bundleName: string;
    /** The host's interfaces that the component imports. A call to any other would trap. */
    interfaces: string[];
    project: { code: string; lines: ([string, number] | null)[] } | null;
    locales: { locales: string[]; defaults: string[]; languages: string[]; names: string; ends: number[] };
  };
  export default settings;
}

/** For the host's own script that compiles a lock's packages. */
declare module "subharness/internal" {
  export function bundlePackages(names: string[]): Uint8Array;
}
