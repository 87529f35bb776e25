import { setTimeout } from "node:timers/promises";

/** A delay that a timer can take. Node fires a longer one at once. */
export const timerDelay = (ms: number): number => Math.min(ms, 2 ** 31 - 1);

/** Resolves after this long, or at once when the signal aborts. */
export const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
  setTimeout(timerDelay(ms), undefined, { signal }).catch(() => undefined);

/** The promise's result, or undefined if it takes longer than this. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  try {
    return await Promise.race([promise, sleep(ms, done.signal) as Promise<undefined>]);
  } finally {
    done.abort();
  }
}
