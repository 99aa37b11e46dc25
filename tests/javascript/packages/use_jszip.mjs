import { readFile, writeFile } from "node:fs/promises";
import JSZip from "jszip";

const zip = new JSZip();
zip.file("README.txt", "Grüße aus Köln");
zip.folder("data").file("stock.csv", "lamp,3\n".repeat(200));
await writeFile("bundle.zip", await zip.generateAsync({ type: "nodebuffer", compression: "DEFLATE" }));

const bytes = await readFile("bundle.zip");
const loaded = await JSZip.loadAsync(bytes, { checkCRC32: true });
console.log(Object.keys(loaded.files), bytes.length < 1400);
console.log(await loaded.file("README.txt").async("string"), (await loaded.file("data/stock.csv").async("uint8array")).length);
