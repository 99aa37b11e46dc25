const Papa = require("papaparse");

const text = 'city;stock;note\nKöln;12;"dry; cool"\nLyon;7;"two\nlines"\nPorto;3\n';
const { data, errors, meta } = Papa.parse(text, { header: true, dynamicTyping: true, skipEmptyLines: true });
console.log(meta.delimiter, meta.fields);
console.log(data);
console.log(errors.map((e) => `${e.code} in row ${e.row}`));
const restock = data.filter((row) => row.stock < 10).map((row) => ({ ...row, order: 10 - row.stock }));
console.log(Papa.unparse(restock, { newline: "\n", columns: ["city", "order", "note"] }));
