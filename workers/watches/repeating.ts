import { sleep } from "../../infra/sleep.ts";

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
