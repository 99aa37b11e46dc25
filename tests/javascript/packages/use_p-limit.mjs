import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";

const limit = pLimit(2);
let running = 0;
let peak = 0;
const jobs = [1, 2, 3, 4, 5].map((n) => limit(async () => {
  peak = Math.max(peak, ++running);
  await sleep(5);
  running--;
  if (n === 4) throw new Error("job 4 failed");
  return n * n;
}));
console.log((await Promise.allSettled(jobs)).map((result) => result.value ?? result.reason.message));
console.log({ peak, pending: limit.pendingCount });
