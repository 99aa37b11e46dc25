// Poll each service's health endpoint and send one alert for those that are unwell.
const http = require("http");
const querystring = require("querystring");
const { format, inspect } = require("util");
const { Monitor } = require("./monitor");

const base = process.argv[2];
const names = (process.env.SERVICES || "api").split(",");

function request(path, payload) {
  return new Promise((resolve, reject) => {
    const body = payload && JSON.stringify(payload);
    const headers = body ? { "Content-Type": "application/json", "Content-Length": Buffer.byteLength(body) } : {};
    const req = http.request(base + path, { method: body ? "POST" : "GET", headers, timeout: 10000 }, (res) => {
      const chunks = [];
      res.on("data", (chunk) => chunks.push(chunk));
      res.on("end", () => {
        if (res.statusCode === 200) resolve(Buffer.concat(chunks).toString("utf8"));
        else reject(new Error(`${res.statusCode} ${http.STATUS_CODES[res.statusCode]}`));
      });
    });
    req.on("timeout", () => req.destroy(new Error("timed out")));
    req.on("error", reject);
    req.end(body);
  }).then(JSON.parse);
}

const monitor = new Monitor((name) => request(`/health/${name}.json?${querystring.stringify({ verbose: 1 })}`));
monitor
  .on("up", (name, health) => console.log(format("UP    %s v%s", name, health.version)))
  .on("down", (name, reason) => console.log(format("DOWN  %s: %s", name, reason)))
  .once("done", async (failures) => {
    if (failures.length === 0) return;
    const alert = await request("/alerts", { summary: `${failures.length} of ${names.length} unhealthy`, failures });
    console.log(inspect(alert, { depth: null, sorted: true }));
  });
monitor.check(names);
