// node:querystring, from unenv's port of Node's own.
export { default } from "unenv/dist/runtime/node/querystring.mjs";
