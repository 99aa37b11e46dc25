// node:url. Its older functions are unenv's port of Node's own.
import ported from "unenv/dist/runtime/node/url.mjs";
import { checkObject, checkType } from "../core/errors.ts";

export default {
  ...ported,
  URL,
  URLSearchParams,
  domainToASCII: (domain: string): string => URL.parse(`ws://${domain}`)?.hostname ?? "",
  domainToUnicode: (domain: string): string => engine.domainToUnicode(`${domain}`),
  format(url: any, options: Record<string, unknown> = {}): string {
    if (!(url instanceof URL)) return ported.format(url);
    checkObject("options", options);
    const shown = new URL(url);
    if (!(options.fragment ?? true)) shown.hash = "";
    if (!(options.search ?? true)) shown.search = "";
    if (!(options.auth ?? true)) Object.assign(shown, { username: "", password: "" });
    return options.unicode ? shown.href.replace(shown.hostname, engine.domainToUnicode) : shown.href;
  },
  pathToFileURL(path: string, options?: object): URL {
    checkType("path", path, "string");
    return ported.pathToFileURL(path, options);
  },
};
