import { messageOf } from "../infra/log.ts";
import type { WorkQueue } from "../infra/queues/work-queue.ts";
import { Interrupted } from "./backlog.ts";
import type { WorkerBase } from "./context.ts";

/**
 * For an error that is not the job's fault: an outage of the API server, or this worker stopping.
 * Signals the key again and gives the job's result. Undefined for any other error.
 */
export async function goAgainAfter(
  error: unknown,
  { availability }: Pick<WorkerBase, "availability">,
  queue: WorkQueue,
  key: string,
): Promise<string | undefined> {
  const cause = (error instanceof Error && error.cause) || error;
  if (!(error instanceof Interrupted || (await availability.waitedOut(cause)))) return undefined;
  await queue.signal([key]);
  return error instanceof Interrupted
    ? error.message
    : `waiting for the API server, which costs no attempt: ${messageOf(cause)}`;
}
