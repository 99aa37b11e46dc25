// Has Node's `fetch`, `http` and `https` use the proxy. Nothing rests on it: there is no other way out.
"use strict";
const http = require("node:http");
const https = require("node:https");
const net = require("node:net");

const PROXY = new URL(process.env.http_proxy ?? "http://127.0.0.1");

/** @typedef {(error: Error | null, socket?: net.Socket) => void} Connected */

/**
 * @param {string} host
 * @param {string | number} port
 * @param {Connected} done
 */
function openTunnel(host, port, done) {
  const direct = (process.env.no_proxy ?? process.env.NO_PROXY ?? "").split(/\s*,\s*/);
  if (direct.includes(host) || direct.includes("*")) {
    const socket = net.connect(Number(port), host, () => done(null, socket.removeListener("error", done)));
    socket.once("error", done);
    return;
  }
  const path = net.isIPv6(host) ? `[${host}]:${port}` : `${host}:${port}`;
  const createConnection = () => net.connect(Number(PROXY.port), PROXY.hostname);
  const request = http.request({ method: "CONNECT", path, headers: { host: path }, createConnection });
  request.once("error", done);
  request.once("connect", (response, socket) => {
    if (response.statusCode === 200) return done(null, socket);
    socket.destroy();
    const error = new Error(`connect EACCES ${path}: ${response.statusMessage}`);
    done(Object.assign(error, { code: "EACCES" }));
  });
  request.end();
}

/** @param {any} agents The prototype of `http.Agent` or `https.Agent`. */
function tunnelFor(agents) {
  const connect = agents.createConnection;
  /** @type {(this: any, options: any, done: Connected) => unknown} */
  agents.createConnection = function (options, done) {
    const isTheProxy = options.host === PROXY.hostname && String(options.port) === PROXY.port;
    if (isTheProxy || options.socketPath || options.socket) return connect.call(this, options, done);
    openTunnel(options.host, options.port, (error, socket) => {
      if (error || agents === http.Agent.prototype) return done(error, socket);
      done(null, connect.call(this, { ...options, socket }));
    });
  };
}

/** @type {(options: any, done: Connected) => void} */
function connectForFetch({ hostname, port, protocol }, done) {
  const host = hostname.replace(/^\[|\]$/g, "");
  openTunnel(host, port || (protocol === "https:" ? 443 : 80), (error, socket) => {
    if (error || protocol !== "https:") return done(error, socket);
    const secure = require("node:tls").connect({ socket, host, servername: net.isIP(host) ? undefined : host });
    secure.once("error", done);
    secure.once("secureConnect", () => done(null, secure.removeListener("error", done)));
  });
}

tunnelFor(http.Agent.prototype);
tunnelFor(https.Agent.prototype);

// Naming this class has Node load `fetch`. Its dispatcher is of a class that nothing else gives out.
void globalThis.Response;
for (const version of [1, 2]) {
  const key = Symbol.for(`undici.globalDispatcher.${version}`);
  const Dispatcher = Reflect.get(globalThis, key)?.constructor;
  if (Dispatcher?.name === "Agent") Reflect.set(globalThis, key, new Dispatcher({ connect: connectForFetch }));
}
