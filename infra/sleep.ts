import { setTimeout } from "node:timers/promises";

/** Resolves after this long, or at once when the signal aborts. */
export const sleep = (ms: number, signal?: AbortSignal): Promise<void> =>
  setTimeout(ms, undefined, { signal }).catch(() => undefined);

/** The promise's result, or undefined if it takes longer than this. */
export async function within<T>(ms: number, promise: Promise<T>): Promise<T | undefined> {
  const done = new AbortController();
  try {
    return await Promise.race([promise, sleep(ms, done.signal) as Promise<undefined>]);
  } finally {
    done.abort();
  }
}
