// A loopback server with awkward replies, which is also an npm registry. It prints its address.
import { createHash } from "node:crypto";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { gzipSync } from "node:zlib";

const registry = process.argv[2];
const together = [];

const routes = {
  async seen(request, response) {
    response.end(JSON.stringify({ method: request.method, headers: request.headers, body: await text(request) }));
  },
  redirect: (_, response, url) =>
    response.writeHead(Number(url.pathname.slice(-3)), { location: url.search.slice(1) }).end(),
  loop: (_, response) => response.writeHead(302, { location: "/loop" }).end(),
  gzip: (_, response) => response.writeHead(200, { "content-encoding": "gzip" }).end(gzipSync("unzipped")),
  latin: (_, response) =>
    response.writeHead(200, { "x-latin": "caf\xe9", "x-utf8": "caf\xc3\xa9" }).end(Buffer.from("caf\xe9", "latin1")),
  cut: (_, response) =>
    response.writeHead(200, { "content-length": 100 }).write("some", () => setTimeout(() => response.destroy(), 500)),
  never() {},
  together(_, response) {
    if (together.push(response) === 3) for (const waiting of together.splice(0)) waiting.end();
  },
  endless(_, response) {
    const timer = setInterval(() => response.write("tick\n"), 50);
    response.on("close", () => clearInterval(timer));
  },
  tarballs: (_, response, url) => response.end(readFileSync(registry + url.pathname.slice("/tarballs".length))),
};

/** A package's folder has VERSION.tgz and VERSION.json for each release. */
function describe(name, response) {
  if (!existsSync(`${registry}/${name}`)) return response.writeHead(404).end("{}");
  const versions = {};
  for (const file of readdirSync(`${registry}/${name}`)
    .filter((one) => one.endsWith(".tgz"))
    .sort()) {
    const manifest = JSON.parse(readFileSync(`${registry}/${name}/${file.replace(/tgz$/, "json")}`));
    const integrity = `sha512-${createHash("sha512")
      .update(readFileSync(`${registry}/${name}/${file}`))
      .digest("base64")}`;
    versions[manifest.version] = {
      ...manifest,
      dist: { integrity, tarball: `http://${address()}/tarballs/${name}/${file}` },
    };
  }
  const description = { name, versions, "dist-tags": { latest: Object.keys(versions).at(-1) } };
  return response.writeHead(200, { "cache-control": "no-store" }).end(JSON.stringify(description));
}

const server = createServer((request, response) => {
  const url = new URL(request.url, "http://localhost");
  const route = routes[url.pathname.split("/")[1]];
  if (route) route(request, response, url);
  else describe(decodeURIComponent(url.pathname.slice(1)), response);
});
const address = () => `127.0.0.1:${server.address().port}`;
server.listen(0, "127.0.0.1", () => console.log(address()));
