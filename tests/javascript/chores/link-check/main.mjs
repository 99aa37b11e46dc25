// Crawl a site and report broken internal links and anchors. Exits 2 if there are any.
const origin = new URL(process.argv[2]).origin;
const pages = new Map();

function getPage(pathname) {
  if (!pages.has(pathname)) {
    const page = fetch(origin + pathname).then(async (res) => ({
      status: res.status,
      html: res.ok && res.headers.get("content-type")?.startsWith("text/html") ? await res.text() : "",
    }));
    pages.set(pathname, page);
  }
  return pages.get(pathname);
}

const queue = new Set(["/index.html"]);
const problems = [];
let external = 0;

for (const from of queue) {
  const { html } = await getPage(from);
  const links = [...html.matchAll(/\bhref=(["'])(.*?)\1/gi)].map((m) => new URL(m[2], origin + from));
  const internal = links.filter((url) => url.origin === origin);
  external += links.length - internal.length;

  const results = await Promise.allSettled(
    internal.map(async ({ pathname, hash }) => {
      const target = await getPage(pathname);
      if (target.status !== 200) throw new Error(`${pathname} (HTTP ${target.status})`);
      if (hash && !target.html.includes(`id="${decodeURIComponent(hash.slice(1))}"`)) {
        throw new Error(`${pathname}${hash} (no such anchor)`);
      }
      return pathname;
    }),
  );
  for (const result of results) {
    if (result.status === "fulfilled") queue.add(result.value);
    else problems.push(`${from} -> ${result.reason.message}`);
  }
}

console.log(`${queue.size} pages checked, ${external} external links skipped`);
problems.forEach((problem) => console.log("BROKEN", problem));
if (problems.length) process.exit(2);
