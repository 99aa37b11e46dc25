// `fetch` is undici's, as it is in Node.
import { FormData } from "undici/lib/web/fetch/formdata.js";
import { Headers } from "undici/lib/web/fetch/headers.js";
import { fetch as fetchWithUndici } from "undici/lib/web/fetch/index.js";
import { Request } from "undici/lib/web/fetch/request.js";
import { Response } from "undici/lib/web/fetch/response.js";
import { define } from "../core/define.ts";
import { lacking, unsupported } from "../core/errors.ts";
import { keptThisTurn } from "../core/weak-references.ts";
import { Denied } from "../subharness.ts";

const ABORT_CHAIN = Symbol("abort chain");

async function fetch(resource: any, init?: RequestInit & { dispatcher?: unknown }): Promise<unknown> {
  if (init?.dispatcher) throw unsupported("The option `dispatcher` of fetch");
  // It is made here so that its trace names the caller.
  const failure = new TypeError("fetch failed");
  try {
    const before = keptThisTurn.length;
    const fetching = fetchWithUndici(resource, init);
    // undici holds what passes on an abort only weakly, so that must live as long as the body does.
    const abortChain = keptThisTurn.slice(before);
    const response = await fetching;
    if (response.body) define(response.body, { [ABORT_CHAIN]: abortChain });
    return response;
  } catch (error: any) {
    if (error?.message !== failure.message) throw error;
    if (error.cause instanceof Denied) failure.message += `: ${error.cause.message}`;
    define(failure, { cause: error.cause });
    throw failure;
  }
}

define(globalThis, { fetch, FormData, Headers, Request, Response, ...lacking("globalThis", "MultipartFormData") });
