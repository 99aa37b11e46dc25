// File everything in the inbox under sorted/<kind>/, with tidy names and no overwriting.
const fs = require("fs");
const path = require("path");
const rules = require("./rules.json");
const slugify = require("./lib/slugify");

const inbox = path.resolve(__dirname, process.argv[2] || "inbox");
const sorted = path.resolve(__dirname, "sorted");

function freeName(dir, stem, ext) {
  let candidate = path.format({ dir, name: stem, ext });
  for (let n = 2; fs.existsSync(candidate); n++) candidate = path.format({ dir, name: `${stem}-${n}`, ext });
  return candidate;
}

fs.readdir(inbox, function (err, names) {
  if (err) throw err;
  const moved = {};
  names.sort().forEach(function (name) {
    const source = path.join(inbox, name);
    if (!fs.lstatSync(source).isFile()) return;
    const { name: stem, ext } = path.parse(name);
    const kind = Object.keys(rules).find((key) => rules[key].includes(ext.toLowerCase())) || "other";
    const dir = path.join(sorted, kind);
    fs.mkdirSync(dir, { recursive: true });
    const target = freeName(dir, slugify(stem), ext.toLowerCase());
    fs.renameSync(source, target);
    fs.appendFileSync(path.join(sorted, "moves.tsv"), `${name}\t${path.relative(sorted, target)}\n`);
    console.log("%s -> %s", name, path.relative(__dirname, target));
    moved[kind] = (moved[kind] || 0) + 1;
  });
  console.log("moved %j", moved);
  try {
    fs.rmdirSync(inbox);
  } catch (e) {
    if (e.code !== "ENOTEMPTY") throw e;
    console.log("left in the inbox:", fs.readdirSync(inbox));
  }
});
