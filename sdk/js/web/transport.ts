// Requests through the host, for `fetch` and node:http alike. Each is one hop, which the gate judges.
import { type CodedError, unsupported } from "../core/errors.ts";
import { loop, queueCompletion } from "../core/loop.ts";
import { asBuffer } from "../node/buffer.ts";
import { Denied, Failed } from "../subharness.ts";

export interface Outgoing {
  method: string;
  url: string;
  headers: [string, string][];
  body: Uint8Array;
}

export interface Receiver {
  /** Each character of a header stands for one byte. */
  onHead(status: number, headers: [string, string][]): void;
  onData(bytes: Buffer): void;
  onEnd(): void;
  onError(error: CodedError): void;
}

interface Exchange {
  request: Outgoing;
  receiver: Receiver;
  number?: number;
  hasHead: boolean;
  isCancelled: boolean;
}

/** The host's limit. Further requests wait here. */
const MOST_AT_ONCE = 100;
/** The connection is the host's, and so are these. */
const CONNECTION_HEADERS = ["connection", "content-length", "host", "keep-alive", "transfer-encoding"];
/** Node's code for what the host's message says. */
const CODES: [RegExp, string][] = [
  [/connection refused/i, "ECONNREFUSED"],
  [/^cannot find /, "ENOTFOUND"],
  [/timed out/, "ETIMEDOUT"],
  [/reset|closed before|end of file|broken pipe/i, "ECONNRESET"],
];

const underWay = new Map<number, Exchange>();
const waiting = new Set<Exchange>();
/** Those under way that the script still wants. */
let wanted = 0;

function errorFor({ code, message }: CodedError): CodedError {
  if (code === "denied") return Object.assign(new Denied(message), { code: "EACCES" });
  return Object.assign(new Failed(message), { code: CODES.find(([sign]) => sign.test(message))?.[1] ?? code });
}

function tell(exchange: Exchange, news: (receiver: Receiver) => void): void {
  queueCompletion(() => exchange.isCancelled || news(exchange.receiver));
}

function start(exchange: Exchange): void {
  const { method, url, headers, body } = exchange.request;
  try {
    const host = headers.find(([name]) => name.toLowerCase() === "host")?.[1];
    if (host && host.toLowerCase() !== new URL(url).host) throw unsupported("A Host header other than the URL's");
    const own = headers.filter(([name]) => !CONNECTION_HEADERS.includes(name.toLowerCase()));
    exchange.number = engine.startRequest(method, url, own, body);
    underWay.set(exchange.number, exchange);
    wanted += 1;
  } catch (error: any) {
    tell(exchange, (receiver) => receiver.onError(errorFor(error)));
  }
}

function startWaiting(): void {
  for (const exchange of waiting) {
    if (underWay.size >= MOST_AT_ONCE) return;
    waiting.delete(exchange);
    start(exchange);
  }
}

function receive({ number, isLast, status, headers, body, error }: Arrival): void {
  const exchange = underWay.get(number);
  if (!exchange) return;
  if (isLast) {
    underWay.delete(number);
    if (!exchange.isCancelled) wanted -= 1;
    startWaiting();
  }
  if (error) {
    tell(exchange, (receiver) => receiver.onError(errorFor(error)));
    return;
  }
  if (!exchange.hasHead) tell(exchange, (receiver) => receiver.onHead(status, headers));
  exchange.hasHead = true;
  if (body.length > 0) tell(exchange, (receiver) => receiver.onData(asBuffer(body)));
  if (isLast) tell(exchange, (receiver) => receiver.onEnd());
}

loop.source = {
  isPending: () => wanted > 0 || waiting.size > 0,
  wait(timeout) {
    const arrival = engine.followRequests(timeout);
    if (arrival) receive(arrival);
  },
};

/** Gives the function that cancels it, after which the receiver hears nothing. */
export function send(request: Outgoing, receiver: Receiver): () => void {
  const exchange: Exchange = { request, receiver, hasHead: false, isCancelled: false };
  waiting.add(exchange);
  startWaiting();
  return () => {
    const { number, isCancelled } = exchange;
    exchange.isCancelled = true;
    waiting.delete(exchange);
    if (isCancelled || number === undefined || !underWay.has(number)) return;
    wanted -= 1;
    engine.cancelRequest(number);
  };
}
