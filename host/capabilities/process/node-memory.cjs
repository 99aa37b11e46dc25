// process.memoryUsage throws without /proc, which the basic level keeps out, and vitest's workers then hang.
const { getHeapStatistics } = require("node:v8");

try {
  process.memoryUsage();
} catch {
  const usage = () => {
    const { total_heap_size: heapTotal, used_heap_size: heapUsed, external_memory: external } = getHeapStatistics();
    return { rss: heapTotal, heapTotal, heapUsed, external, arrayBuffers: 0 };
  };
  process.memoryUsage = Object.assign(usage, { rss: () => usage().rss });
}
