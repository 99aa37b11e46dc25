//! Scripts as they were written for the first release, whose engine was SpiderMonkey.

use super::with_script;
use serde_json::json;

/// Each was defined there.
const GLOBALS: &str = "AbortController AbortSignal AggregateError AsyncDisposableStack Blob \
    ByteLengthQueuingStrategy CompressionStream CountQueuingStrategy Crypto CryptoKey CustomEvent \
    DOMException DecompressionStream DisposableStack Event EventTarget File FinalizationRegistry \
    Float16Array FormData Headers InternalError Iterator MultipartFormData Performance \
    ReadableByteStreamController ReadableStream ReadableStreamBYOBReader ReadableStreamBYOBRequest \
    ReadableStreamDefaultController ReadableStreamDefaultReader Request Response SubtleCrypto \
    SuppressedError TextDecoder TextEncoder TransformStream URL URLSearchParams WeakRef \
    WorkerLocation WritableStream addEventListener atob btoa clearInterval clearTimeout console \
    crypto dispatchEvent fetch location performance process queueMicrotask removeEventListener \
    self setInterval setTimeout structuredClone";

#[test]
#[ignore = "needs Node.js"]
fn every_global_of_that_runtime_is_there() {
    let source =
        "export const run = (names) => names.split(' ').filter((name) => !(name in globalThis))";
    let home = with_script("job.js", source);

    let ran = home.json(&["run", "job.js", "--input", &json!(GLOBALS).to_string()]).exits(0);

    assert_eq!(ran.json["output"], json!([]));
}

#[test]
#[ignore = "needs Node.js"]
fn each_shape_of_script_that_was_called_still_is() {
    let home = with_script("job.js", "").file("a.txt", "read");
    for source in [
        "function run() { return this === undefined ? 'read' : 'not strict' }",
        "import fs from 'fs'; const text = await fs.promises.readFile('/a.txt'); const run = () => `${text}`",
        "import { readFileSync as read } from 'node:fs'; export default () => read(process.cwd() + 'a.txt', 'utf8')",
        "const text = await 'read'; function run() { return text }",
        "const module = 'read'; function run() { return module }",
        "export function run() { setInterval(() => {}, 1); Promise.reject(1); return 'read' }",
        "let calls = 0; function run() { return ++calls === 2 && 'read' }\nrun()",
    ] {
        home.write("job.js", source);
        // The least that the first runtime needed.
        let ran = home.json(&["run", "job.js", "--allow", "read", "--limit", "memory=10MiB"]);
        assert_eq!(ran.exits(0).json["output"], "read", "{source}");
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_call_takes_as_many_arguments_as_it_did() {
    let source = "
        const countLater = async (...all) => (await 0, all.length);
        export async function run(size) {
            const rows = Array.from({ length: size }, (_, at) => at + 1);
            return [Math.max(...rows), [].push(...rows), await countLater.apply(null, rows)];
        }";
    let home = with_script("job.js", source);

    let ran = home.json(&["run", "job.js", "--input", "500000"]).exits(0);
    assert_eq!(ran.json["output"], json!([500_000, 500_000, 500_000]));

    let refused = home.json(&["run", "job.js", "--input", "500001"]);
    assert!(refused.json.to_string().contains("only 500000 allowed"), "{}", refused.json);
}
