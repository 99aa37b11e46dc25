// The library's packages. They are installed only where it is built, so their types are not checked.

declare module "@formatjs/*";
declare module "@pkgjs/parseargs";
declare module "assert/*";
declare module "buffer/*";
declare module "cjs-module-lexer/*";
declare module "events/*";
declare module "node-inspect-extracted";
declare module "path-unified";
declare module "readable-stream/*";
declare module "resolve.exports";
declare module "string_decoder/*";
declare module "undici/*";
declare module "unenv/*";
declare module "web-streams-polyfill";
