// node:net, which has no sockets.
import { lacking } from "../core/errors.ts";

const isIPv4 = (text: string): boolean => /^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.(?!$)|$)){4}$/.test(text);
const isIPv6 = (text: string): boolean =>
  /^[\da-f:.]+(%.+)?$/i.test(text) && URL.canParse(`ws://[${String(text).split("%")[0]}]`);

export default {
  isIPv4,
  isIPv6,
  isIP: (text: string): number => (isIPv4(text) ? 4 : Number(isIPv6(text)) * 6),
  ...lacking("net", "BlockList Server Socket SocketAddress connect createConnection createServer"),
};
