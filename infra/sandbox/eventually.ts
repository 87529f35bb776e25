import { setTimeout as sleep } from "node:timers/promises";

/** Repeats a check until it neither throws nor returns `false`. Gives its result, or its last failure. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeout = 45_000, interval = 50 } = {},
): Promise<Exclude<T, false>> {
  const deadline = Date.now() + timeout;
  // Made here, so that its stack shows who was waiting.
  const stillFalse = new Error(`Still false after ${timeout / 1_000} s: ${check}`);
  for (;;) {
    try {
      const result = await check();
      if (result === false) throw stillFalse;
      return result as Exclude<T, false>;
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
    await sleep(interval);
  }
}
