// Files, streams, hashes and compression.
import { createHash, createHmac, webcrypto } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import zlib from "node:zlib";

async function attempt(name, work) {
  try {
    console.log(name, await work());
  } catch (error) {
    console.log(name, error.code, error.errno, error.syscall, error.message);
  }
}

console.log(path.relative(".", fs.mkdirSync("a/b/c", { recursive: true })), fs.mkdirSync("a/b", { recursive: true }));
fs.writeFileSync("a/one.txt", "aGk=", "base64");
fs.appendFileSync("a/one.txt", "\r\nsecond\rthird\n\nlast");
fs.symlinkSync("one.txt", "a/link");
await attempt("wx", () => fs.writeFileSync("a/one.txt", "", { flag: "wx" }));
await attempt("missing", () => fs.promises.readFile("none"));
await attempt("a folder", () => fs.readFileSync("a"));
await attempt("through a file", () => fs.statSync("a/one.txt/b"));
await attempt("not empty", () => fs.rmdirSync("a"));
await attempt("rename", () => fs.renameSync("none", "b"));
await attempt("copy", () => fs.copyFileSync("a/one.txt", "a/link", fs.constants.COPYFILE_EXCL));
await attempt("onto itself", () => [fs.copyFileSync("a/one.txt", "a/link"), fs.statSync("a/link").size]);
console.log(fs.readdirSync("a", { recursive: true }).sort(), path.relative(".", fs.realpathSync("a/link")));

fs.chmodSync("a/one.txt", "640");
fs.utimesSync("a/one.txt", 1, new Date(1700000000123));
fs.cpSync("a", "copy", { recursive: true, preserveTimestamps: true, filter: (from) => !from.endsWith("c") });
console.log(fs.statSync("copy/one.txt").mode.toString(8), fs.statSync("copy/one.txt").mtime, fs.existsSync("copy/b/c"));

const handle = await fs.promises.open("a/two.txt", "w+");
await handle.write("0123456789");
await handle.write("ab", 2);
await handle.truncate(6);
console.log(await handle.read(Buffer.alloc(4), 0, 4, 1));
await handle.close();
await fs.promises.appendFile("a/two.txt", "!".repeat(50), { flag: null });
console.log(fs.readFileSync("a/two.txt"), fs.statSync("a/link").ino === fs.statSync("a/one.txt").ino);
for await (const line of readline.createInterface({
  input: fs.createReadStream("a/one.txt", { highWaterMark: 3 }),
  crlfDelay: Infinity,
})) {
  console.log(JSON.stringify(line));
}
console.log(await text(fs.createReadStream("a/one.txt", { start: 4, end: 9 })));

const large = Buffer.alloc(40 << 20, "0123456789abcdef");
fs.writeFileSync("large", large);
await pipeline(fs.createReadStream("large"), zlib.createGzip({ level: 1 }), fs.createWriteStream("large.gz"));
const hash = createHash("sha256").setEncoding("hex");
await pipeline(fs.createReadStream("large.gz"), zlib.createGunzip(), hash);
console.log(hash.read() === createHash("sha256").update(large).digest("hex"));
fs.rmSync("large");
console.log(String(zlib.gunzipSync(Buffer.concat([zlib.gzipSync("two "), zlib.gzipSync("members")]))));
console.log(
  String(zlib.brotliDecompressSync(zlib.brotliCompressSync("brotli"))),
  String(zlib.unzipSync(zlib.deflateSync("zlib"))),
);
console.log(zlib.crc32("a"), zlib.crc32("b", zlib.crc32("a")));
await attempt("cut short", () => zlib.gunzipSync(zlib.gzipSync("text").subarray(0, 12)));
await attempt("not gzip", () => zlib.gunzipSync(Buffer.from("not gzip")));
const squeezed = new Blob(["web ", "streams"]).stream().pipeThrough(new CompressionStream("deflate"));
console.log(await text(Readable.fromWeb(squeezed.pipeThrough(new DecompressionStream("deflate")))));

for (const name of ["md5", "sha1", "SHA-512", "sha3-256"])
  console.log(createHmac(name, "k".repeat(200)).update("é").digest("base64"));
const key = await webcrypto.subtle.importKey("raw", Buffer.from("key"), { name: "HMAC", hash: "SHA-384" }, false, [
  "sign",
]);
console.log(Buffer.from(await webcrypto.subtle.sign("HMAC", key, Buffer.from("a"))).toString("hex"));

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "alike-"));
fs.writeFileSync(path.join(scratch, "note"), "kept");
process.chdir("a");
console.log(fs.readFileSync(path.join(scratch, "note"), "utf8"), fs.readdirSync(".").sort());
fs.rmSync(scratch, { recursive: true });
