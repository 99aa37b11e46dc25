import fetch, { Headers } from "node-fetch";

const base = process.argv[2];
const res = await fetch(`${base}/items.json`);
const { items } = await res.json();
console.log(res.status, res.headers.get("content-type").split(";")[0], items);
const headers = new Headers({ "Content-Type": "application/json" });
const echo = await fetch(`${base}/doubled`, { method: "POST", headers, body: JSON.stringify({ items: items.map((n) => n * 2) }) });
console.log(await echo.json());
const missing = await fetch(`${base}/missing`);
await missing.arrayBuffer();
console.log(missing.ok, missing.status);
