// Render the Markdown posts to dist/ and write a sitemap.
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename } from "node:path";
import { load } from "js-yaml";
import { marked } from "marked";
import layout from "./lib/layout.js";

const { SITE_URL = "https://example.com" } = process.env;

async function readPost(file) {
  const text = await readFile(`posts/${file}`, "utf8");
  const { head, body } = /^---\n(?<head>.*?)\n---\n(?<body>.*)$/s.exec(text).groups;
  const meta = load(head);
  return { ...meta, date: new Date(meta.date), slug: basename(file, ".md"), body };
}

const all = await Promise.all((await readdir("posts")).map(readPost));
const posts = all.filter((post) => !post.draft).sort((a, b) => b.date - a.date);

await rm("dist", { recursive: true, force: true });
await mkdir("dist");
for (const post of posts) {
  const page = layout(post, marked.parse(post.body));
  await writeFile(`dist/${post.slug}.html`, page);
  const headings = marked.lexer(post.body).filter((token) => token.type === "heading").map((token) => token.text);
  console.log(`${post.date.toDateString()}  ${post.title} (${Buffer.byteLength(page)} bytes)`, headings);
}

const urls = posts.map(({ slug, date }) => {
  return `  <url><loc>${new URL(`${slug}.html`, SITE_URL)}</loc><lastmod>${date.toISOString().slice(0, 10)}</lastmod></url>`;
});
const sitemap = ['<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">', ...urls, "</urlset>"].join("\n");
await writeFile("dist/sitemap.xml", sitemap + "\n");
console.log(sitemap);
console.log(`${posts.length} published, ${all.length - posts.length} in draft`);
