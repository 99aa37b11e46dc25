// Find files with identical contents; with --delete keep only the shortest path of each.
import { createHash } from "crypto";
import * as fs from "fs";
import * as path from "path";
import { parseArgs } from "util";

type Digest = string & { readonly __brand: "sha256" };

function* walk(dir: string): Generator<string> {
  for (const entry of fs.readdirSync(dir, { withFileTypes: true })) {
    const full = path.join(dir, entry.name);
    if (entry.isDirectory()) yield* walk(full);
    else if (entry.isFile()) yield full;
  }
}

function digest(file: fs.PathLike): Promise<Digest> {
  return new Promise((resolve, reject) => {
    const hash = createHash("sha256");
    fs.createReadStream(file)
      .on("data", (chunk) => hash.update(chunk))
      .on("end", () => resolve(hash.digest("hex") as Digest))
      .on("error", reject);
  });
}

(async () => {
  const { values, positionals } = parseArgs({ options: { delete: { type: "boolean" } }, allowPositionals: true });
  const byHash = new Map<Digest, string[]>();
  for (const file of [...walk(positionals[0])].sort()) {
    const key = await digest(file);
    byHash.set(key, (byHash.get(key) ?? []).concat(file));
  }
  let freed = 0;
  for (const [key, files] of byHash) {
    const [keep, ...copies] = files.sort((a, b) => a.length - b.length);
    if (!copies.length) continue;
    console.log(`${key.slice(0, 12)} keep ${keep}`);
    for (const copy of copies) {
      freed += fs.statSync(copy).size;
      if (values.delete) fs.unlinkSync(copy);
      console.log(`  ${values.delete ? "deleted" : "duplicate"} ${copy}`);
    }
  }
  console.log(`${freed} bytes in duplicates, ${[...walk(positionals[0])].length} files left`);
})();
