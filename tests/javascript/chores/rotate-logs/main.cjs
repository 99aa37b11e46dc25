"use strict";
// Gzip dated logs older than KEEP_DAYS, verify each archive, then remove the original.
const fs = require("fs");
const path = require("path");
const zlib = require("zlib");
const { Transform } = require("stream");
const { pipeline } = require("stream/promises");
const { promisify } = require("util");

const gunzip = promisify(zlib.gunzip);
const keepDays = parseInt(process.env.KEEP_DAYS || "7", 10);

class LineCounter extends Transform {
  lines = 0;
  _transform(chunk, _encoding, done) {
    for (const byte of chunk) if (byte === 0x0a) this.lines++;
    done(null, chunk);
  }
}

async function rotate(dir, today) {
  const cutoff = new Date(today).getTime() - keepDays * 24 * 3600 * 1000;
  await fs.promises.mkdir("archive", { recursive: true });
  for (const name of fs.readdirSync(dir).sort()) {
    const [date] = name.match(/\d{4}-\d\d-\d\d/) || [];
    if (!date || new Date(date) >= cutoff) {
      console.log("keep    ", name);
      continue;
    }
    const source = path.join(dir, name);
    const target = path.join("archive", `${name}.gz`);
    const counter = new LineCounter();
    await pipeline(fs.createReadStream(source), counter, zlib.createGzip({ level: 9 }), fs.createWriteStream(target));
    const restored = await gunzip(fs.readFileSync(target));
    if (!restored.equals(fs.readFileSync(source))) throw new Error(`${target} does not match its source`);
    await fs.promises.rm(source);
    console.log("archived", name, `(${counter.lines} lines, ${restored.length} bytes)`);
  }
  console.log(fs.readdirSync("archive").sort());
}

if (require.main === module) {
  rotate(...process.argv.slice(2)).catch((err) => {
    console.error(err.message);
    process.exitCode = 1;
  });
}
module.exports = { rotate };
