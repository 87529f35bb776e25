import { setTimeout as delay, setImmediate } from "node:timers/promises";
import { type Log, messageOf } from "./log.ts";

/** A delay that a timer can take. Node fires a longer one at once. */
export const timerDelay = (ms: number): number => Math.min(ms, 2 ** 31 - 1);

/** Resolves after this long, or at once when the signal aborts. */
export const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
  delay(timerDelay(ms), undefined, { signal }).catch(() => undefined);

/** The promise's result, or undefined if it takes longer than this. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  try {
    return await Promise.race([promise, sleep(ms, done.signal) as Promise<undefined>]);
  } finally {
    done.abort();
  }
}

/**
 * Gathers keys and hands them over together, each no sooner than `delayMs` after it was first added.
 * A batch that fails is dropped: the next resync finds whatever it would have.
 */
export function batched<Key>(delayMs: number, log: Log, handle: (keys: Key[]) => Promise<void>) {
  const dueAt = new Map<Key, number>();
  let scheduled = false;

  async function flush() {
    const now = performance.now();
    const due = [...dueAt].filter(([, at]) => at <= now + 1).map(([key]) => key);
    for (const key of due) dueAt.delete(key);
    if (due.length > 0)
      await handle(due).catch((error) => log.warn({ error: messageOf(error) }, "a change was not acted on"));
    scheduled = false;
    if (dueAt.size > 0) schedule();
  }

  function schedule() {
    if (!scheduled) setTimeout(flush, delayMs).unref();
    scheduled = true;
  }

  return (keys: Iterable<Key>): void => {
    for (const key of keys) if (!dueAt.has(key)) dueAt.set(key, performance.now() + delayMs);
    if (dueAt.size > 0) schedule();
  };
}

/** Runs a task now, then at an interval, never two at once. The returned function brings the next run forward. */
export function repeating(intervalMs: number, signal: AbortSignal, task: () => Promise<void>): () => void {
  let rest = new AbortController();
  signal.addEventListener("abort", () => rest.abort());
  void (async () => {
    while (!signal.aborted) {
      rest = new AbortController();
      await task();
      await sleep(intervalMs, rest.signal);
    }
  })();
  return () => rest.abort();
}

/** Gives a check that is true for this long. */
export function forTheNext(ms: number): () => boolean {
  const deadline = performance.now() + ms;
  return () => performance.now() < deadline;
}

const ITEMS_PER_TURN = 50;

/** For a resync: visits every item, even if some cannot be, and gives way often, so that no report waits for it. */
export async function inTurns<T>(items: Iterable<T>, log: Log, visit: (item: T) => unknown): Promise<void> {
  const errors: string[] = [];
  let count = 0;
  for (const item of items) {
    try {
      await visit(item);
    } catch (error) {
      errors.push(messageOf(error));
    }
    if (++count % ITEMS_PER_TURN === 0) await setImmediate();
  }
  if (errors.length > 0)
    log.warn({ skipped: errors.length, error: errors[0] }, "a resync skipped some objects");
}

/** Lets callers that ask for the same key at the same time share one run of the work. */
export function sharing<T>(): (key: string, work: () => Promise<T>) => Promise<T> {
  const underWay = new Map<string, Promise<T>>();
  return (key, work) => {
    const result = underWay.get(key) ?? work().finally(() => underWay.delete(key));
    underWay.set(key, result);
    return result;
  };
}

/** Runs the work of one key in turn. Those who ask during a run share the next, which so sees what each has done. */
export function oneAtATime(work: (key: string) => Promise<void>): (key: string) => Promise<void> {
  const running = new Map<string, Promise<void>>();
  const shareNext = sharing<{ done: Promise<void> }>();
  const start = (key: string) => {
    const done = work(key).finally(() => running.delete(key));
    running.set(key, done);
    return { done };
  };
  return async (key) => {
    const next = shareNext(key, async () => {
      await running.get(key)?.catch(() => {});
      return start(key);
    });
    return (await next).done;
  };
}

/**
 * Runs `work` with a signal that aborts after `ms`, or with `parent`.
 * Not `AbortSignal.any`: on Node 20 it lets a timeout signal be collected before it fires.
 */
export async function withDeadline<T>(
  ms: number,
  parent: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const abort = () => deadline.abort();
  const timer = setTimeout(abort, ms);
  parent.addEventListener("abort", abort);
  if (parent.aborted) abort();
  try {
    return await work(deadline.signal);
  } finally {
    clearTimeout(timer);
    parent.removeEventListener("abort", abort);
  }
}
