// node:perf_hooks.
import { lacking } from "../core/errors.ts";

export default { performance, ...lacking("perf_hooks", "PerformanceObserver createHistogram monitorEventLoopDelay") };
