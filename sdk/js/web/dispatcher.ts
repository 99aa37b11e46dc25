// Takes the place of undici's own connections.
import { STATUS_CODES } from "node:http";
import { send } from "./transport.ts";

interface Dispatched {
  origin: string;
  path: string;
  method: string;
  headers: Record<string, string>;
  body: AsyncIterable<Uint8Array> | null;
}

async function dispatch({ origin, path, method, headers, body }: Dispatched, handler: any): Promise<void> {
  let cancel = (): void => {};
  let isAborted = false;
  handler.onConnect((reason: unknown) => {
    isAborted = true;
    cancel();
    handler.onError(reason);
  });
  // The gate shows and records a request whole.
  const pieces = [];
  try {
    if (body) for await (const piece of body) pieces.push(piece);
  } catch (error) {
    handler.onError(error);
    return;
  }
  if (isAborted) return;
  cancel = send(
    { method, url: origin + path, headers: Object.entries(headers), body: Buffer.concat(pieces) },
    {
      onHead(status, given) {
        const raw = given.flat().map((text) => Buffer.from(text, "latin1"));
        handler.onHeaders(status, raw, () => {}, STATUS_CODES[status] ?? "");
      },
      onData: (bytes) => handler.onData(bytes),
      onEnd: () => handler.onComplete(),
      onError: (error) => handler.onError(error),
    },
  );
}

export const getGlobalDispatcher = (): object => ({ dispatch });
