// MessageChannel, within the one thread.
import { defineClasses } from "../core/define.ts";
import { queueCompletion } from "../core/loop.ts";

class MessageEvent extends Event {
  readonly data: unknown;

  constructor(type: string, options?: MessageEventInit) {
    super(type, options);
    this.data = options?.data ?? null;
  }
}

const otherEnds = new WeakMap<MessagePort, MessagePort>();

class MessagePort extends EventTarget {
  onmessage: ((event: Event) => void) | null = null;

  postMessage(message: unknown): void {
    const event = new MessageEvent("message", { data: structuredClone(message) });
    const other = otherEnds.get(this);
    queueCompletion(() => {
      other?.onmessage?.(event);
      other?.dispatchEvent(event);
    });
  }

  on(type: string, listener: (data: unknown) => void): this {
    this.addEventListener(type, (event) => listener((event as MessageEvent).data));
    return this;
  }

  close(): void {
    const other = otherEnds.get(this);
    otherEnds.delete(this);
    other?.close();
  }

  start(): void {}
  ref(): void {}
  unref(): void {}
}

class MessageChannel {
  readonly port1 = new MessagePort();
  readonly port2 = new MessagePort();

  constructor() {
    otherEnds.set(this.port1, this.port2).set(this.port2, this.port1);
  }
}

defineClasses({ MessageChannel, MessageEvent, MessagePort });
