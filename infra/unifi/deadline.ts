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
