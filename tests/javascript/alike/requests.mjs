// `fetch` and node:http, against the two servers of tests/javascript/web.rs.
import http from "node:http";
import { text as textOf } from "node:stream/consumers";

const [base, other] = process.argv.slice(2);
const seen = async (...args) => (await fetch(...args)).json();

async function attempt(name, work) {
  try {
    console.log(name, await work());
  } catch (error) {
    console.log(name, error.name, error.message, error.cause?.code);
  }
}

for (const method of ["GET", "POST", "PUT", "DELETE"]) {
  for (const status of [301, 302, 303, 307, 308]) {
    const body = method === "GET" ? undefined : "sent";
    const { method: arrived, body: kept } = await seen(`${base}/redirect/${status}?/seen`, { method, body });
    console.log(method, status, arrived, kept);
  }
}
const headers = { cookie: "a=1", authorization: "Bearer a", "x-kept": "yes" };
for (const target of [base, other]) {
  const { headers: arrived } = await seen(`${base}/redirect/302?${target}/seen`, { headers });
  console.log(Object.keys(headers).map((name) => arrived[name]));
}
await attempt("manual", async () => (await fetch(`${base}/redirect/302?/seen`, { redirect: "manual" })).status);
await attempt("error", () => fetch(`${base}/redirect/302?/seen`, { redirect: "error" }));
await attempt("a loop", () => fetch(`${base}/loop`));
await attempt("no body", async () => (await seen(`${base}/seen`, { method: "POST" })).headers["content-length"]);
await attempt(
  "a stream",
  async () =>
    (await seen(`${base}/seen`, { method: "POST", body: new Blob(["a", "b"]).stream(), duplex: "half" })).body,
);
await attempt("a form", async () => {
  const form = new FormData();
  form.append("file", new File(["é"], "a.txt"));
  const arrived = await seen(`${base}/seen`, { method: "POST", body: form });
  return (await new Response(arrived.body, { headers: arrived.headers }).formData()).get("file").text();
});

await attempt("gzip", async () => (await fetch(`${base}/gzip`)).text());
await attempt("Latin-1", async () => {
  const response = await fetch(`${base}/latin`);
  return [
    response.statusText,
    response.headers.get("x-latin"),
    response.headers.get("x-utf8"),
    await response.clone().text(),
    await response.arrayBuffer(),
  ];
});
await attempt("used twice", async () => {
  const response = await fetch(`${base}/seen`);
  await response.text();
  return response.text();
});
await attempt("cut short", async () => (await fetch(`${base}/cut`)).text());
await attempt("timeout", () => fetch(`${base}/never`, { signal: AbortSignal.timeout(100) }));
// The server answers none of these until all have come.
await attempt("together", async () =>
  (await Promise.all([1, 2, 3].map(() => fetch(`${base}/together`)))).map(({ status }) => status),
);
await attempt("endless", async () => {
  const controller = new AbortController();
  const { body } = await fetch(`${base}/endless`, { signal: controller.signal });
  let heard = "";
  for await (const piece of body.pipeThrough(new TextDecoderStream())) {
    heard += piece;
    if (heard.startsWith("tick\ntick\n")) controller.abort();
  }
});

const response = await new Promise((resolve) =>
  http.request(`${base}/seen`, { method: "PUT", auth: "a:b" }, resolve).end("put"),
);
const arrived = JSON.parse(await textOf(response));
console.log(response.statusCode, arrived.method, arrived.body, arrived.headers.authorization);
const silent = http.get(`${base}/never`, { timeout: 100 }).on("timeout", () => silent.destroy());
silent.on("error", (error) => console.log(error.code, error.message));
