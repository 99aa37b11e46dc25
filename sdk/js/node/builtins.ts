// Every module of Node's that can be imported.
import punycode from "unenv/dist/runtime/node/internal/punycode/punycode.mjs";
import { providedId, providedMembers } from "../loader/provided.ts";
import { webStreams } from "../web/transforms.ts";
import net from "./absent-net.ts";
import workers from "./absent-workers.ts";
import assert from "./assert.ts";
import buffer from "./buffer.ts";
import childProcess from "./child_process.ts";
import console from "./console.ts";
import crypto from "./crypto.ts";
import events from "./events.ts";
import fs from "./fs/fs.ts";
import http, { https } from "./http.ts";
import os from "./os.ts";
import path from "./path.ts";
import perfHooks from "./perf_hooks.ts";
import process from "./process.ts";
import querystring from "./querystring.ts";
import readline from "./readline.ts";
import { smallModules } from "./small-modules.ts";
import stream, { consumers } from "./stream.ts";
import stringDecoder from "./string_decoder.ts";
import timers from "./timers.ts";
import types from "./types.ts";
import url from "./url.ts";
import util from "./util.ts";
import zlib from "./zlib.ts";

Object.assign(process, { getBuiltinModule: (name: string): unknown => providedMembers(providedId(name) ?? "") });

export const builtins: Record<string, object> = {
  ...smallModules,
  assert,
  "assert/strict": assert.strict,
  buffer,
  child_process: childProcess,
  console,
  constants: { ...os.constants.errno, ...os.constants.signals, ...fs.constants },
  crypto,
  events,
  fs,
  "fs/promises": fs.promises,
  http,
  https,
  net,
  os,
  path,
  "path/posix": path,
  "path/win32": path.win32,
  perf_hooks: perfHooks,
  process,
  punycode,
  querystring,
  readline,
  "readline/promises": readline.promises,
  stream,
  "stream/consumers": consumers,
  "stream/promises": stream.promises,
  "stream/web": webStreams,
  string_decoder: stringDecoder,
  sys: util,
  timers,
  "timers/promises": timers.promises,
  url,
  util,
  "util/types": types,
  worker_threads: workers,
  zlib,
};
