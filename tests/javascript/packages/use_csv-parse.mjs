import { Readable } from "node:stream";
import { parse } from "csv-parse";
import { parse as parseSync } from "csv-parse/sync";

const text = '\ufeffitem,count\n# stock take\n"Monitor, 27""",2\n Cable , 12\n';
const options = { bom: true, columns: true, comment: "#", trim: true, cast: true };
console.log(parseSync(text, options));
let total = 0;
for await (const row of Readable.from([text.slice(0, 30), text.slice(30)]).pipe(parse(options))) total += row.count;
console.log("total", total);
parse("a,b\n1,2,3\n", (error) => console.log(error.code, error.lines));
