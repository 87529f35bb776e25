import { type Log, messageOf } from "../../infra/log.ts";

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

  return (key: Key): void => {
    if (!dueAt.has(key)) dueAt.set(key, performance.now() + delayMs);
    schedule();
  };
}
