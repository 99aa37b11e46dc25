// node:worker_threads, where there is only the main thread.
import { lacking } from "../core/errors.ts";

export default {
  isMainThread: true,
  parentPort: null,
  threadId: 0,
  workerData: null,
  MessageChannel,
  MessagePort,
  markAsUncloneable(): void {},
  ...lacking("worker_threads", "BroadcastChannel Worker receiveMessageOnPort"),
};
