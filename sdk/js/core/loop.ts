// The event loop, with Node's order: timers, then what has been read or received, then immediates.
import { keptThisTurn } from "./weak-references.ts";

type Task = () => void;

export interface Timer {
  due: number;
  /** Whether the loop waits for it. */
  isReferenced: boolean;
  run: Task;
}

/** What the loop waits on when it has nothing to run. */
interface Source {
  isPending(): boolean;
  /** Blocks for at most so many milliseconds, and queues whatever came. */
  wait(timeout: number | undefined): void;
}

/** A busy loop looks at the source this often. Each look is a record in the journal. */
const TURNS_BETWEEN_LOOKS = 200;
const LONGEST_WAIT = 2 ** 31;

let ticks: Task[] = [];
let completions: Task[] = [];
let immediates: Task[] = [];
const whenIdle: Task[] = [];
/** The next to be due is last. */
const timers: Timer[] = [];
let referencedTimers = 0;
const rejections = new Map<object, unknown>();
const reported = new WeakSet<object>();

export const loop = {
  source: undefined as Source | undefined,
  onUncaught: (_error: unknown): void => {},
  onRejection: (_reason: unknown, _promise: unknown): void => {},
  onHandledLate: (_promise: unknown): void => {},
};

export const queueTick = (task: Task): void => void ticks.push(task);
export const queueCompletion = (task: Task): void => void completions.push(task);
export const queueImmediate = (task: Task): void => void immediates.push(task);
/** For work that blocks, and so should let all else go first. */
export const queueWhenIdle = (task: Task): void => void whenIdle.push(task);

/** The place of the first timer that is due no later. */
function placeFor(due: number): number {
  let low = 0;
  let high = timers.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (timers[middle].due > due) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function addTimer(timer: Timer): void {
  timers.splice(placeFor(timer.due), 0, timer);
  if (timer.isReferenced) referencedTimers += 1;
}

/** Gives whether it was waiting. */
export function removeTimer(timer: Timer): boolean {
  for (let place = placeFor(timer.due); timers[place]?.due === timer.due; place += 1) {
    if (timers[place] !== timer) continue;
    timers.splice(place, 1);
    if (timer.isReferenced) referencedTimers -= 1;
    return true;
  }
  return false;
}

export function trackRejection(promise: object, reason: unknown, isHandled: boolean): void {
  if (!isHandled) rejections.set(promise, reason);
  else if (reported.delete(promise)) queueTick(() => loop.onHandledLate(promise));
  else rejections.delete(promise);
}

export function guarded(task: Task): void {
  try {
    task();
  } catch (error) {
    loop.onUncaught(error);
  }
}

/** Runs the jobs of promises until there are none. */
export function runJobs(): void {
  for (;;) {
    try {
      return engine.runJobs();
    } catch (error) {
      loop.onUncaught(error);
    }
  }
}

/** Runs all that must come before the next task. */
export function settle(): void {
  do {
    while (ticks.length > 0) {
      const batch = ticks;
      ticks = [];
      for (const tick of batch) guarded(tick);
    }
    runJobs();
    if (ticks.length > 0 || rejections.size === 0) continue;
    const [[promise, reason]] = rejections;
    rejections.delete(promise);
    reported.add(promise);
    guarded(() => loop.onRejection(reason, promise));
    queueTick(() => {});
  } while (ticks.length > 0);
  keptThisTurn.length = 0;
}

function runEach(tasks: Task[]): void {
  for (const task of tasks) {
    guarded(task);
    settle();
  }
}

function runDueTimers(): void {
  if (timers.length === 0) return;
  const now = engine.now();
  for (let next = timers.at(-1); next && next.due <= now; next = timers.at(-1)) {
    removeTimer(next);
    runEach([next.run]);
  }
}

function wait(): void {
  const next = timers.at(-1);
  const timeout = next && Math.min(Math.max(next.due - engine.now(), 0), LONGEST_WAIT);
  if (loop.source?.isPending()) loop.source.wait(timeout === undefined ? undefined : Math.ceil(timeout));
  else if (timeout) engine.sleep(timeout);
}

export function hasWork(): boolean {
  const waiting = completions.length + immediates.length + whenIdle.length + referencedTimers;
  return waiting > 0 || Boolean(loop.source?.isPending());
}

export function runUntil(isDone: () => boolean): void {
  settle();
  for (let turn = 1; hasWork() && !isDone(); turn += 1) {
    if (completions.length + immediates.length === 0) {
      if (whenIdle.length > 0) runEach(whenIdle.splice(0, 1));
      else wait();
    } else if (turn % TURNS_BETWEEN_LOOKS === 0 && loop.source?.isPending()) {
      loop.source.wait(0);
    }
    runDueTimers();
    const completed = completions;
    completions = [];
    runEach(completed);
    const queued = immediates;
    immediates = [];
    runEach(queued);
  }
}
