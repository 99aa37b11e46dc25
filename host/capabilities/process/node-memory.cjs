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

// Neither level shows /proc/stat, and nyc and others size their pools by this list.
const os = require("node:os");

if (os.cpus().length === 0) {
  const cpu = () => ({ model: "unknown", speed: 0, times: { user: 0, nice: 0, sys: 0, idle: 0, irq: 0 } });
  os.cpus = () => Array.from({ length: os.availableParallelism?.() ?? 1 }, cpu);
}
