import { setTimeout as sleep } from "node:timers/promises";

/** A long wait is checked less often, because each check takes CPU from what it waits for. */
const pauseAfter = (waitedMs: number) => Math.min(Math.max(waitedMs / 5, 50), 200);

/** Repeats a check until it neither throws nor returns `false`. Gives its result, or its last failure. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeout = 45_000, interval }: { timeout?: number; interval?: number } = {},
): Promise<Exclude<T, false>> {
  const startedAt = Date.now();
  // Made here, so that its stack shows who was waiting.
  const stillFalse = new Error(`Still false after ${timeout / 1_000} s: ${check}`);
  for (;;) {
    try {
      const result = await check();
      if (result === false) throw stillFalse;
      return result as Exclude<T, false>;
    } catch (error) {
      if (Date.now() > startedAt + timeout) throw error;
    }
    await sleep(interval ?? pauseAfter(Date.now() - startedAt));
  }
}
