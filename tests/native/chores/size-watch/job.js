// Report items that are over their size limit. Limits come in on stdin: "name limit".
const fs = require('node:fs');

const { API_URL, API_TOKEN } = process.env;

async function get(path) {
  const res = await fetch(API_URL + path, {
    headers: { Authorization: `Bearer ${API_TOKEN}` },
    signal: AbortSignal.timeout(15000),
  });
  if (!res.ok) throw new Error(`${path}: HTTP ${res.status}`);
  return res;
}

async function* allItems() {
  for (let page = 1; page; ) {
    console.error(`fetching page ${page}`);
    const body = await (await get(`/items?page=${page}`)).json();
    yield* body.items;
    page = body.next;
  }
}

async function main() {
  const rows = fs.readFileSync(0, 'utf8').split('\n').filter((l) => l.trim() && !l.startsWith('#'));
  const limits = new Map(rows.map((l) => l.trim().split(/\s+/)));
  let count = 0;
  for await (const { name, size } of allItems()) {
    const limit = Number(limits.get(name) ?? limits.get('*'));
    if (size > limit) console.log(`${name}: ${size} is over ${limit}`);
    count++;
  }
  console.log(`checked ${count} items`);

  const notes = await get('/old');
  console.log(`reminder (redirected: ${notes.redirected}): ${(await notes.text()).split('\n')[0]}`);
}

main().catch((err) => {
  console.error(err);
  process.exitCode = 1;
});
